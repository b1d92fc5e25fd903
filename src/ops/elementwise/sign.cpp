#include <cmath>

#include "graph/backward.h"
#include "ops/common/map_elements.h"
#include "ops/common/wrapping.h"

namespace tenon::core {
namespace {

struct Negate {
  static constexpr TypeSet kTypes = kFloatTypes | kSignedTypes;

  template <typename T>
  T operator()(T x) const {
    return wrapping_negate(x);
  }

  static Edge* gradient(Backward& b) { return b.op("Neg", {b.incoming()}); }
};

struct Absolute {
  static constexpr TypeSet kTypes = kNumericTypes;

  template <typename T>
  T operator()(T x) const {
    if constexpr (std::floating_point<T>) {
      return std::abs(x);
    } else {
      return x > 0 ? x : wrapping_negate(x);
    }
  }

  static Edge* gradient(Backward& b) { return b.multiply(b.incoming(), b.op("Sign", {b.input(0)})); }
};

struct Signum {
  static constexpr TypeSet kTypes = kNumericTypes;

  template <typename T>
  T operator()(T x) const {
    return x > 0 ? T{1} : x == 0 || std::isnan(x) ? x : static_cast<T>(-1);
  }

  static Edge* gradient(Backward& /*b*/) { return nullptr; }
};

template <typename Function>
class SignOperator final : public Operator {
 public:
  void infer(ShapeContext& context) const override {
    context.type(0, Function::kTypes);
    context.set_like(0, 0);
  }

  void run(RunContext& context) const override {
    const Tensor& x = context.input(0);
    Tensor& y = context.output_in_place(0, {0});
    visit_arithmetic(
        x.type(), [&]<typename T>() { map_elements<T, T>(context.parallel(), {&x}, y, 0.25, Function()); });
  }

  void gradient(Backward& b) const override { b.set(0, Function::gradient(b)); }
};

}  // namespace

void add_sign(Registry& registry) {
  registry.add<SignOperator<Absolute>>("Abs");
  registry.add<SignOperator<Negate>>("Neg");
  registry.add<SignOperator<Signum>>("Sign", {.since = 9});
}

}  // namespace tenon::core
