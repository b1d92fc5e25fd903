#include "ops/recurrent/gate_weights.h"

#include <numeric>

#include "kernels/gemm.h"
#include "ops/common/tensors.h"

namespace tenon::core {

GateWeights::GateWeights(PackContext& context, int input, int64_t split)
    : shape_(context.constant(input)->shape()), split_(split) {
  data_ = context.pack(input, text("gates split at {}", split), [&](const Tensor& weights) {
    Tensor panels = context.allocate(kFloat32, {panel_offset(shape_[0], 0)});
    pack_into(context.parallel(), weights, panels);
    return panels;
  });
}

GateWeights::GateWeights(RunContext& context, int input, int64_t split)
    : shape_(context.input(input).shape()), split_(split), data_(widened(context, context.input(input))) {
  if (data_.type() == kFloat64) return;
  Tensor panels = context.temporary(kFloat32, {panel_offset(shape_[0], 0)});
  pack_into(context.parallel(), data_, panels);
  data_ = std::move(panels);
}

int64_t GateWeights::panel_offset(int64_t direction, int part) const {
  return (direction + part) * kernels::packed_size(shape_[2], width(0)) +
         direction * kernels::packed_size(shape_[2], width(1));
}

void GateWeights::pack_into(const Parallel& parallel, const Tensor& floats, Tensor& panels) const {
  for (int64_t direction = 0; direction < shape_[0]; ++direction) {
    for (const int part : {0, 1}) {
      const kernels::MatrixView stored{
          floats.data<float>() + (direction * shape_[1] + part * split_) * shape_[2], shape_[2]};
      kernels::pack_matrix(parallel, stored.transposed(), shape_[2], width(part),
                           panels.data<float>() + panel_offset(direction, part));
    }
  }
}

void GateWeights::accumulate(RunContext& context, int64_t direction, int part, int64_t rows, const float* x,
                             float* y, int64_t y_stride) const {
  if (shape_[2] == 0) return;
  kernels::gemm(context.parallel(), context.scratch(),
                {.rows = rows,
                 .columns = width(part),
                 .depth = shape_[2],
                 .a = {x, shape_[2]},
                 .packed_b = data_.data<float>() + panel_offset(direction, part),
                 .c = y,
                 .c_stride = y_stride,
                 .accumulate = true});
}

void GateWeights::accumulate(RunContext& context, int64_t direction, int part, int64_t rows, const double* x,
                             double* y, int64_t y_stride) const {
  const int64_t depth = shape_[2];
  const double* const weights = data_.data<double>() + (direction * shape_[1] + part * split_) * depth;
  context.parallel().for_ranges(
      rows * width(part), static_cast<double>(depth), [&](int64_t begin, int64_t end, int) {
        for (int64_t at = begin; at < end; ++at) {
          const int64_t row = at / width(part);
          const int64_t column = at % width(part);
          y[row * y_stride + column] +=
              std::inner_product(x + row * depth, x + (row + 1) * depth, weights + column * depth, 0.0);
        }
      });
}

}  // namespace tenon::core
