// Functions of one real number that have no SIMD kernel.

#include <algorithm>
#include <cmath>

#include "graph/operator.h"
#include "graph/registry.h"
#include "ops/common/map_elements.h"

namespace tenon::core {
namespace {

template <typename T>
T softplus(T x) {
  return std::max(x, T{0}) + std::log1p(std::exp(-std::abs(x)));
}

struct Elu {
  explicit Elu(NodeSpec& spec) : alpha(spec.number("alpha", 1)) {}
  auto operator()(auto x) const { return x < 0 ? alpha * std::expm1(x) : x; }
  float alpha;
};

struct Celu {
  explicit Celu(NodeSpec& spec) : alpha(spec.number("alpha", 1)) {}
  auto operator()(auto x) const { return x < 0 ? alpha * std::expm1(x / alpha) : x; }
  float alpha;
};

struct Selu {
  explicit Selu(NodeSpec& spec)
      : alpha(spec.number("alpha", 1.67326319F)), gamma(spec.number("gamma", 1.05070102F)) {}
  auto operator()(auto x) const { return gamma * (x < 0 ? alpha * std::expm1(x) : x); }
  float alpha;
  float gamma;
};

struct ThresholdedRelu {
  explicit ThresholdedRelu(NodeSpec& spec) : alpha(spec.number("alpha", 1)) {}
  auto operator()(auto x) const { return x > alpha ? x : 0; }
  float alpha;
};

struct Shrink {
  explicit Shrink(NodeSpec& spec) : bias(spec.number("bias", 0)), bound(spec.number("lambd", 0.5F)) {}
  auto operator()(auto x) const { return x < -bound ? x + bias : x > bound ? x - bias : 0; }
  float bias;
  float bound;
};

class RealOperator : public Operator {
 public:
  explicit RealOperator(TypeSet types) : types_(types) {}

  void infer(ShapeContext& context) const final {
    context.type(0, types_);
    context.set_like(0, 0);
  }

 private:
  TypeSet types_;
};

template <typename Function>
class RealFunction final : public RealOperator {
 public:
  explicit RealFunction(NodeSpec& spec)
      : RealOperator(std::same_as<Function, Shrink> ? kNumericTypes : kFloatTypes), function_(make(spec)) {}

  void run(RunContext& context) const override {
    constexpr double kNanoseconds = 4;
    const Tensor& x = context.input(0);
    Tensor& y = context.output_in_place(0, {0});
    if (arithmetic_type(x.type()) == kFloat32) {
      map_elements<float, float>(context.parallel(), {&x}, y, kNanoseconds, function_);
    } else {
      map_elements<double, double>(context.parallel(), {&x}, y, kNanoseconds, function_);
    }
  }

 private:
  static Function make(NodeSpec& spec) {
    if constexpr (std::is_default_constructible_v<Function>) {
      return {};
    } else {
      return Function(spec);
    }
  }

  Function function_;
};

}  // namespace

void add_real_functions(Registry& registry) {
  const auto add = [&]<typename Function>(std::string_view name, int since, Function /*stateless*/) {
    registry.add<RealFunction<Function>>(name, {.since = since});
  };
  add("Acos", 7, [](auto x) { return std::acos(x); });
  add("Acosh", 9, [](auto x) { return std::acosh(x); });
  add("Asin", 7, [](auto x) { return std::asin(x); });
  add("Asinh", 9, [](auto x) { return std::asinh(x); });
  add("Atan", 7, [](auto x) { return std::atan(x); });
  add("Atanh", 9, [](auto x) { return std::atanh(x); });
  add("Ceil", 1, [](auto x) { return std::ceil(x); });
  add("Cos", 7, [](auto x) { return std::cos(x); });
  add("Cosh", 9, [](auto x) { return std::cosh(x); });
  add("Expm1", 29, [](auto x) { return std::expm1(x); });
  add("Floor", 1, [](auto x) { return std::floor(x); });
  add("Log", 1, [](auto x) { return std::log(x); });
  add("Log1p", 29, [](auto x) { return std::log1p(x); });
  add("Mish", 18, [](auto x) { return x * std::tanh(softplus(x)); });
  add("Reciprocal", 1, [](auto x) { return 1 / x; });
  add("Round", 11, [](auto x) { return std::rint(x); });
  add("Sin", 7, [](auto x) { return std::sin(x); });
  add("Sinh", 9, [](auto x) { return std::sinh(x); });
  add("Softplus", 1, [](auto x) { return softplus(x); });
  add("Softsign", 1, [](auto x) { return x / (1 + std::abs(x)); });
  add("Tan", 7, [](auto x) { return std::tan(x); });
  registry.add<RealFunction<Celu>>("Celu", {.since = 12});
  registry.add<RealFunction<Elu>>("Elu");
  registry.add<RealFunction<Selu>>("Selu", {.since = 6});
  registry.add<RealFunction<Shrink>>("Shrink", {.since = 9});
  // It was an experimental operator, with the same meaning, before opset 10.
  registry.add<RealFunction<ThresholdedRelu>>("ThresholdedRelu");
}

}  // namespace tenon::core
