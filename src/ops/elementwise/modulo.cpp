#include <cmath>

#include "graph/operator.h"
#include "graph/registry.h"
#include "ops/common/map_elements.h"

namespace tenon::core {
namespace {

/// The remainder with the sign of the dividend if `truncates`, and otherwise with that of the divisor.
template <typename T>
T remainder_of(T a, T b, bool truncates) {
  if constexpr (std::floating_point<T>) {
    const T rest = std::fmod(a, b);
    if (truncates) return rest;
    return rest == 0 ? std::copysign(T{0}, b) : (rest < 0) != (b < 0) ? rest + b : rest;
  } else {
    require(b != 0, "integer division by zero");
    if constexpr (std::signed_integral<T>) {
      const T rest = b == -1 ? 0 : a % b;  // the lowest value over -1 would trap
      return !truncates && rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
    }
    return a % b;
  }
}

class Mod final : public Operator {
 public:
  explicit Mod(NodeSpec& spec) : truncates_(spec.flag("fmod", false)) {}

  void infer(ShapeContext& context) const override {
    context.set_type(0, context.common_type({0, 1}, kNumericTypes));
    context.set_shape(0, broadcast(context.shape(0), context.shape(1)));
  }

  void run(RunContext& context) const override {
    Tensor& y = context.output_in_place(0, {0, 1});
    visit_arithmetic(y.type(), [&]<typename T>() {
      map_elements<T, T, T>(context.parallel(), {&context.input(0), &context.input(1)}, y, 5,
                            [&](T a, T b) { return remainder_of(a, b, truncates_); });
    });
  }

 private:
  bool truncates_;
};

}  // namespace

void add_modulo(Registry& registry) { registry.add<Mod>("Mod", {.since = 10, .inputs = 2}); }

}  // namespace tenon::core
