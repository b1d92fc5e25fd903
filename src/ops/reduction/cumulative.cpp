#include <algorithm>
#include <cmath>

#include "graph/backward.h"
#include "ops/common/tensors.h"
#include "ops/common/wrapping.h"

namespace tenon::core {
namespace {

enum class Accumulation : uint8_t { kSum, kProduct, kLogSumExp };

double log_add_exp(double a, double b) {
  // Equal infinities would otherwise give NaN.
  return a == b ? a + M_LN2 : (a > b ? a : b) + std::log1p(std::exp(-std::abs(a - b)));
}

class Cumulative final : public Operator {
 public:
  Cumulative(NodeSpec& spec, Accumulation accumulation) : accumulation_(accumulation) {
    if (accumulation == Accumulation::kLogSumExp) {
      axis_ = spec.integer("axis", 0);
    } else {
      is_exclusive_ = spec.flag("exclusive", false);
      is_reversed_ = spec.flag("reverse", false);
    }
  }

  void infer(ShapeContext& context) const override {
    context.type(0, accumulation_ == Accumulation::kLogSumExp ? kFloatTypes : kNumericTypes);
    context.set_like(0, 0);
    axis(context);
  }

  void run(RunContext& context) const override {
    const ElementType type = context.output_type(0);
    const Tensor x = converted(context, context.input(0), kFloatTypes.contains(type) ? kFloat64 : kInt64);
    compute_as(context, 0, x.type(), [&](Tensor& y) {
      if (accumulation_ == Accumulation::kLogSumExp) {
        accumulate<double>(context, x, y, -INFINITY, log_add_exp);
        return;
      }
      visit_type<double, int64_t>(x.type(), [&]<typename T>() {
        if (accumulation_ == Accumulation::kSum) {
          accumulate<T>(context, x, y, 0, [](T a, T b) { return wrapping_add(a, b); });
        } else {
          accumulate<T>(context, x, y, 1, [](T a, T b) { return wrapping_multiply(a, b); });
        }
      });
    });
  }

  void gradient(Backward& b) const override {
    if (accumulation_ != Accumulation::kSum) return;
    b.set(0, b.op("CumSum", {b.incoming(), b.input(1)},
                  {{"exclusive", int64_t{is_exclusive_}}, {"reverse", int64_t{!is_reversed_}}}));
  }

 private:
  int axis(const ShapeContext& context) const {
    return resolve_axis(context.has_input(1) ? context.integer(1).value() : axis_, context.shape(0).size());
  }

  template <typename T, typename Combine>
  void accumulate(RunContext& context, const Tensor& x, Tensor& y, T identity, const Combine& combine) const {
    const AxisSplit split(x.shape(), axis(context.shapes()));
    const int64_t step = is_reversed_ ? -split.inner : split.inner;
    const int64_t lag = is_exclusive_ ? step : 0;
    const int64_t block = split.length * split.inner;
    context.parallel().for_ranges(
        split.outer, static_cast<double>(block), [&](int64_t begin, int64_t end, int) {
          for (int64_t outer = begin; outer < end; ++outer) {
            const int64_t start = outer * block + (is_reversed_ ? block - split.inner : 0);
            const T* const from = x.data<T>() + start;
            T* const to = y.data<T>() + start;
            for (int64_t i = 0; i < split.inner; ++i) to[i] = is_exclusive_ ? identity : from[i];
            for (int64_t at = step; at != split.length * step; at += step) {
              for (int64_t i = at; i < at + split.inner; ++i) to[i] = combine(to[i - step], from[i - lag]);
            }
          }
        });
  }

  Accumulation accumulation_;
  int64_t axis_ = 0;
  bool is_exclusive_ = false;
  bool is_reversed_ = false;
};

}  // namespace

void add_cumulative(Registry& registry) {
  registry.add<Cumulative, Accumulation::kSum>("CumSum", {.since = 11, .inputs = 2});
  registry.add<Cumulative, Accumulation::kProduct>("CumProd", {.since = 26, .inputs = 2});
  registry.add<Cumulative, Accumulation::kLogSumExp>("LogCumSumExp", {.since = 29});
}

}  // namespace tenon::core
