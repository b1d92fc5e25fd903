// Functions of one real number that have no SIMD kernel.

#include <algorithm>
#include <cmath>

#include "graph/backward.h"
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
  float slope(float x) const { return x <= 0 ? alpha * std::exp(x) : 1; }
  float alpha;
};

struct Celu {
  explicit Celu(NodeSpec& spec) : alpha(spec.number("alpha", 1)) {}
  auto operator()(auto x) const { return x < 0 ? alpha * std::expm1(x / alpha) : x; }
  float slope(float x) const { return x < 0 ? std::exp(x / alpha) : 1; }
  float alpha;
};

struct Selu {
  explicit Selu(NodeSpec& spec)
      : alpha(spec.number("alpha", 1.67326319F)), gamma(spec.number("gamma", 1.05070102F)) {}
  auto operator()(auto x) const { return gamma * (x < 0 ? alpha * std::expm1(x) : x); }
  float slope(float x) const { return gamma * (x <= 0 ? alpha * std::exp(x) : 1); }
  float alpha;
  float gamma;
};

struct ThresholdedRelu {
  explicit ThresholdedRelu(NodeSpec& spec) : alpha(spec.number("alpha", 1)) {}
  auto operator()(auto x) const { return x > alpha ? x : 0; }
  float slope(float x) const { return x > alpha ? 1 : 0; }
  float alpha;
};

struct Shrink {
  explicit Shrink(NodeSpec& spec) : bias(spec.number("bias", 0)), bound(spec.number("lambd", 0.5F)) {}
  auto operator()(auto x) const { return x < -bound ? x + bias : x > bound ? x - bias : 0; }
  float slope(float x) const { return std::abs(x) > bound ? 1 : 0; }
  float bias;
  float bound;
};

/// A function with no attributes, from two lambdas.
template <typename Value, typename Slope>
struct Plain : Value {
  float slope(float x) const { return Slope()(x); }
};

float mish_slope(float x) {
  const float gate = std::tanh(softplus(x));
  return gate + x * (1 - gate * gate) / (1 + std::exp(-x));
}

class RealOperator : public Operator {
 public:
  explicit RealOperator(TypeSet types) : types_(types) {}

  void infer(ShapeContext& context) const final {
    context.type(0, types_);
    context.set_like(0, 0);
  }

  void gradient(Backward& b) const final { b.set_by_kernel({0}, {0}, {b.incoming()}); }

 private:
  TypeSet types_;
};

template <typename Function>
class RealFunction final : public RealOperator {
 public:
  explicit RealFunction(NodeSpec& spec)
      : RealOperator(std::same_as<Function, Shrink> ? kNumericTypes : kFloatTypes), function_(make(spec)) {}

  void run(RunContext& context) const override {
    const Tensor& x = context.input(0);
    Tensor& y = context.output_in_place(0, {0});
    if (arithmetic_type(x.type()) == kFloat32) {
      map_elements<float, float>(context.parallel(), {&x}, y, kNanoseconds, function_);
    } else {
      map_elements<double, double>(context.parallel(), {&x}, y, kNanoseconds, function_);
    }
  }

  void run_gradient(RunContext& context) const override {
    map_elements<float, float, float>(context.parallel(), {&context.input(0), &context.input(1)},
                                      context.output_in_place(0, {0, 1}), kNanoseconds,
                                      [&](float x, float dy) { return dy * function_.slope(x); });
  }

 private:
  static constexpr double kNanoseconds = 4;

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
  const auto add = [&]<typename Value, typename Slope>(std::string_view name, int since, Value, Slope) {
    registry.add<RealFunction<Plain<Value, Slope>>>(name, {.since = since});
  };
  const auto flat = [](float) { return 0.0F; };
  add("Acos", 7, [](auto x) { return std::acos(x); }, [](float x) { return -1 / std::sqrt(1 - x * x); });
  add("Acosh", 9, [](auto x) { return std::acosh(x); }, [](float x) { return 1 / std::sqrt(x * x - 1); });
  add("Asin", 7, [](auto x) { return std::asin(x); }, [](float x) { return 1 / std::sqrt(1 - x * x); });
  add("Asinh", 9, [](auto x) { return std::asinh(x); }, [](float x) { return 1 / std::sqrt(x * x + 1); });
  add("Atan", 7, [](auto x) { return std::atan(x); }, [](float x) { return 1 / (1 + x * x); });
  add("Atanh", 9, [](auto x) { return std::atanh(x); }, [](float x) { return 1 / (1 - x * x); });
  add("Ceil", 1, [](auto x) { return std::ceil(x); }, flat);
  add("Cos", 7, [](auto x) { return std::cos(x); }, [](float x) { return -std::sin(x); });
  add("Cosh", 9, [](auto x) { return std::cosh(x); }, [](float x) { return std::sinh(x); });
  add("Expm1", 29, [](auto x) { return std::expm1(x); }, [](float x) { return std::exp(x); });
  add("Floor", 1, [](auto x) { return std::floor(x); }, flat);
  add("Log", 1, [](auto x) { return std::log(x); }, [](float x) { return 1 / x; });
  add("Log1p", 29, [](auto x) { return std::log1p(x); }, [](float x) { return 1 / (1 + x); });
  add("Mish", 18, [](auto x) { return x * std::tanh(softplus(x)); }, [](float x) { return mish_slope(x); });
  add("Reciprocal", 1, [](auto x) { return 1 / x; }, [](float x) { return -1 / (x * x); });
  add("Round", 11, [](auto x) { return std::rint(x); }, flat);
  add("Sin", 7, [](auto x) { return std::sin(x); }, [](float x) { return std::cos(x); });
  add("Sinh", 9, [](auto x) { return std::sinh(x); }, [](float x) { return std::cosh(x); });
  add("Softplus", 1, [](auto x) { return softplus(x); }, [](float x) { return 1 / (1 + std::exp(-x)); });
  add(
      "Softsign", 1, [](auto x) { return x / (1 + std::abs(x)); },
      [](float x) { return std::pow(1 + std::abs(x), -2.0F); });
  add("Tan", 7, [](auto x) { return std::tan(x); }, [](float x) { return std::pow(std::cos(x), -2.0F); });
  registry.add<RealFunction<Celu>>("Celu", {.since = 12});
  registry.add<RealFunction<Elu>>("Elu");
  registry.add<RealFunction<Selu>>("Selu", {.since = 6});
  registry.add<RealFunction<Shrink>>("Shrink", {.since = 9});
  // It was an experimental operator, with the same meaning, before opset 10.
  registry.add<RealFunction<ThresholdedRelu>>("ThresholdedRelu");
}

}  // namespace tenon::core
