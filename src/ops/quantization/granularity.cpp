#include "ops/quantization/granularity.h"

#include "ops/common/slices.h"

namespace tenon::core {

Granularity::Granularity(NodeSpec& spec)
    : axis_(spec.integer("axis", 1)), block_size_(spec.integer("block_size", 0)) {
  require(block_size_ >= 0, "block_size must not be negative, got {}", block_size_);
}

void Granularity::check(const ShapeContext& context) const {
  const Dims x = context.shape(0);
  const Dims scale = context.shape(1);
  const bool is_per_tensor = product(scale).value() == 1;
  if (context.has_input(2)) {
    const Dims zero_point = context.shape(2);
    require(is_per_tensor ? product(zero_point).may_be(1) : may_match(scale, zero_point),
            "the scale has shape {}, but the zero point has {}", scale, zero_point);
  }
  if (is_per_tensor) return;
  const int axis = resolve_axis(axis_, x.size());
  context.require_shape(
      1, block_size_ == 0 ? Dims{x[axis]} : resized(x, axis, (x[axis] + (block_size_ - 1)) / block_size_));
}

void Granularity::for_runs(const RunContext& context, FunctionRef<void(const Run&)> visit) const {
  const Tensor& x = context.input(0);
  const bool is_per_tensor = context.input(1).size() == 1;
  const AxisSplit split =
      is_per_tensor ? AxisSplit({1, x.size()}, 0) : AxisSplit(x.shape(), resolve_axis(axis_, x.rank()));
  const bool is_blocked = !is_per_tensor && block_size_ != 0;
  const auto longest_run_at = [&](int64_t at) -> Run {
    const int64_t place = at % split.inner;
    const int64_t index = at / split.inner % split.length;
    if (!is_blocked)
      return split.inner == 1 ? Run{at, split.length - index, index, 1}
                              : Run{at, split.inner - place, index, 0};
    const int64_t block =
        at / split.inner / split.length * divide_up(split.length, block_size_) + index / block_size_;
    if (split.inner != 1) return {at, split.inner - place, block * split.inner + place, 1};
    return {at, std::min(block_size_ - index % block_size_, split.length - index), block, 0};
  };
  context.parallel().for_ranges(x.size(), 0.4, [&](int64_t begin, int64_t end, int) {
    while (begin < end) {
      Run run = longest_run_at(begin);
      run.length = std::min({run.length, end - begin, kLongestRun});
      visit(run);
      begin += run.length;
    }
  });
}

}  // namespace tenon::core
