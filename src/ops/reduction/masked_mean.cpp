#include <algorithm>

#include "graph/registry.h"
#include "ops/common/tensors.h"

namespace tenon::core {
namespace {

/// The mean of x [batch, length, ...] over its second axis, weighted by a mask [batch, length]. A position
/// with weight 0 isn't read, so padding may hold anything, and a row with no weight gives zeros.
class MaskedMean final : public Operator {
 public:
  void infer(ShapeContext& context) const override {
    context.set_type(0, context.type(0, kFloatTypes));
    context.type(1, kNumericTypes | TypeSet{kBool});
    const Dims x = context.shape(0);
    const Dims mask = context.shape(1);
    require(x.size() >= 2 && may_match(x.slice(0, 2), mask),
            "the mask has shape {}, which is not the first two axes of {}", mask, x);
    Dims shape{x[0]};
    shape.append(x.slice(2, x.size()));
    context.set_shape(0, shape);
  }

  void run(RunContext& context) const override {
    const Tensor x = widened(context, context.input(0));
    const Tensor mask = converted(context, context.input(1), kFloat64);
    const AxisSplit sizes(x.shape(), 1);
    const std::span<double> sums = context.scratch<double>(context.parallel().lanes() * sizes.inner);
    const double nanoseconds = 0.25 * static_cast<double>(sizes.length * sizes.inner);
    compute_as(context, 0, x.type(), [&](Tensor& y) {
      visit_float(x.type(), [&]<typename T>() {
        context.parallel().for_ranges(sizes.outer, nanoseconds, [&](int64_t begin, int64_t end, int lane) {
          for (int64_t row = begin; row < end; ++row) {
            average(x.data<T>() + row * sizes.length * sizes.inner,
                    mask.elements<double>().subspan(row * sizes.length, sizes.length),
                    sums.subspan(lane * sizes.inner, sizes.inner), y.data<T>() + row * sizes.inner);
          }
        });
      });
    });
  }

 private:
  template <typename T>
  static void average(const T* x, std::span<const double> weights, std::span<double> sums, T* y) {
    std::ranges::fill(sums, 0);
    double total = 0;
    for (const double weight : weights) {
      total += weight;
      for (size_t i = 0; weight != 0 && i < sums.size(); ++i) sums[i] += weight * x[i];
      x += sums.size();
    }
    std::ranges::transform(sums, y, [&](double sum) { return static_cast<T>(total == 0 ? 0 : sum / total); });
  }
};

}  // namespace

void add_masked_mean(Registry& registry) {
  registry.add<MaskedMean>("MaskedMean", {.domain = kTenonDomain, .inputs = 2});
}

}  // namespace tenon::core
