#include "ops/reduction/reduce_loops.h"

#include <bit>

#include "ops/common/tensors.h"

namespace tenon::core {

Dims reduced_shape(const Dims& input, AxisSet axes, bool keeps_axes) {
  Dims shape;
  for (int axis = 0; axis < input.size(); ++axis) {
    if (!axes[axis] || keeps_axes) shape.push_back(axes[axis] ? 1 : input[axis]);
  }
  return shape;
}

ReductionLayout::ReductionLayout(RunContext& context, const Tensor& input, AxisSet axes) {
  // Kept axes that lie between reduced ones move in front of them.
  const int reduced_end = static_cast<int>(std::bit_width(axes.to_ulong()));
  Shape order;
  for (const bool is_reduced : {false, true}) {
    for (int axis = 0; axis < reduced_end; ++axis) {
      if (axes[axis] != is_reduced) continue;
      order.push_back(axis);
      (is_reduced ? length : outer) *= input.dim(axis);
    }
  }
  for (int axis = reduced_end; axis < input.rank(); ++axis) {
    order.push_back(axis);
    inner *= input.dim(axis);
    is_rows = false;
  }
  tensor = widened(context, transposed(context, input, order));
}

void for_reduced_pieces(const Parallel& parallel, const ReductionLayout& x,
                        FunctionRef<void(int64_t, int64_t, int64_t)> reduce_piece) {
  const int64_t blocks = divide_up(x.inner, kReducedColumns);
  const double nanoseconds = 5 + 0.25 * static_cast<double>(x.length * std::min(x.inner, kReducedColumns));
  parallel.for_ranges(x.outer * blocks, nanoseconds, [&](int64_t begin, int64_t end, int) {
    for (int64_t piece = begin; piece < end; ++piece) {
      const int64_t outer = piece / blocks;
      const int64_t column = piece % blocks * kReducedColumns;
      reduce_piece(outer * x.length * x.inner + column, outer * x.inner + column,
                   std::min(kReducedColumns, x.inner - column));
    }
  });
}

}  // namespace tenon::core
