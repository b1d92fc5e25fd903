#include "ops/normalization/along_axis.h"

#include "ops/common/tensors.h"

namespace tenon::core {

void map_along_axis(RunContext& context, const AxisSplit& split, RowFunction function) {
  const auto map_rows = [&](const Tensor& x, Tensor& y) {
    const int64_t length = split.length;
    context.parallel().for_ranges(
        x.size() / length, 20 + 0.4 * static_cast<double>(length), [&](int64_t begin, int64_t end, int) {
          for (int64_t at = begin * length; at < end * length; at += length) {
            if (x.type() == kFloat32) {
              function.floats(x.data<float>() + at, y.data<float>() + at, length);
            } else {
              function.doubles(x.data<double>() + at, y.data<double>() + at, length);
            }
          }
        });
  };
  const Tensor& input = context.input(0);
  if (split.inner == 1 && input.type() == arithmetic_type(input.type())) {
    map_rows(input, context.output_in_place(0, {0}));
    return;
  }
  const Shape swap{0, 2, 1};
  const Tensor x =
      widened(context, transposed(context, input.view({split.outer, split.length, split.inner}), swap));
  Tensor y = context.temporary(x.type(), x.shape());
  map_rows(x, y);
  transpose_into(context.parallel(), converted(context, y, input.type()), swap, context.output(0));
}

void map_as(RunContext& context, ElementType type, FunctionRef<void(const Tensor&, Tensor&)> fill) {
  const Tensor& input = context.input(0);
  if (input.type() == type && context.output_type(0) == type) {
    fill(input, context.output_in_place(0, {0}));
  } else {
    compute_as(context, 0, type, [&](Tensor& y) { fill(converted(context, input, type), y); });
  }
}

}  // namespace tenon::core
