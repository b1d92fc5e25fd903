#include <cmath>

#include "graph/backward.h"
#include "ops/common/map_elements.h"
#include "ops/common/wrapping.h"
#include "ops/elementwise/arithmetic.h"

namespace tenon::core {
namespace {

/// Exact, where going through a double would not be. A negative exponent truncates the fraction.
int64_t integer_power(int64_t base, int64_t exponent) {
  if (exponent < 0) return base == 1 || base == -1 ? (exponent % 2 == 0 ? 1 : base) : 0;
  int64_t result = 1;
  for (; exponent != 0; exponent /= 2, base = wrapping_multiply(base, base)) {
    if (exponent % 2 != 0) result = wrapping_multiply(result, base);
  }
  return result;
}

class Pow final : public Operator {
 public:
  void infer(ShapeContext& context) const override {
    context.set_type(0, context.type(0, kFloatTypes | kIndexTypes));
    context.type(1, kNumericTypes);
    context.set_shape(0, broadcast(context.shape(0), context.shape(1)));
  }

  void run(RunContext& context) const override {
    const Parallel& parallel = context.parallel();
    const Tensor& base = context.input(0);
    const Tensor& exponent = context.input(1);
    const double only_exponent = exponent.size() == 1 ? context.shapes().number(1) : NAN;
    Tensor& y = context.output_in_place(0, {0});
    if (only_exponent == 2) {
      apply_arithmetic(parallel, kernels::Binary::kMultiply, base.view(y.shape()), base.view(y.shape()), y);
    } else if (kIntegerTypes.contains(base.type()) && kIntegerTypes.contains(exponent.type())) {
      map_elements<int64_t, int64_t, int64_t>(parallel, {&base, &exponent}, y, 5, integer_power);
    } else if (only_exponent == 3 && base.type() == kFloat32) {
      map_elements<float, float>(parallel, {&base}, y, 0.25, [](float x) { return x * x * x; });
    } else {
      map_elements<double, double, double>(parallel, {&base, &exponent}, y, 15,
                                           [](double x, double n) { return std::pow(x, n); });
    }
  }

  void gradient(Backward& b) const override {
    Edge* const base = b.input(0);
    Edge* const exponent = b.as_number(b.input(1));
    const bool is_square =
        b.input(1)->is_constant() && b.input(1)->tensor()->size() == 1 && b.shapes().number(1) == 2;
    Edge* const lower = is_square ? base : b.op("Pow", {base, b.subtract(exponent, b.number(1))});
    // The formulas give NaN where a zero exponent or base makes the power flat.
    const auto unless_zero = [&](Edge* tested, Edge* slope) {
      return b.op("Where", {b.op("Equal", {tested, b.number(0)}), b.number(0), slope});
    };
    Edge* const slope = b.multiply(lower, exponent);
    b.set_summed(0, b.multiply(b.incoming(), is_square ? slope : unless_zero(exponent, slope)));
    if (b.input(1)->info.type == base->info.type)
      b.set_summed(1,
                   b.multiply(b.incoming(), unless_zero(base, b.multiply(b.output(), b.op("Log", {base})))));
  }
};

}  // namespace

void add_power(Registry& registry) { registry.add<Pow>("Pow", {.inputs = 2}); }

}  // namespace tenon::core
