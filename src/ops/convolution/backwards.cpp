#include "ops/convolution/backwards.h"

#include "kernels/gemm.h"
#include "ops/common/slices.h"
#include "ops/common/tensors.h"
#include "ops/convolution/conv.h"
#include "ops/elementwise/activation.h"
#include "ops/linalg/matmul.h"

namespace tenon::core {

void convolution_gradient(Backward& b, const kernels::Unary& activation, int channel_axis) {
  Edge* dy = activation_gradient(b, activation, b.output());
  if (b.input(Conv::kResidual) != nullptr) {
    b.set_summed(Conv::kResidual, dy);
    // The residual may have broadcast the convolution. Its own shape comes from running no images through it.
    Edge* const x = b.input(Conv::kX);
    Edge* const none = b.op("Slice", {x, b.ints({0}), b.ints({0})});
    Edge* const rest = b.op("Shape", {b.repeat({none, b.input(Conv::kWeights)}, b.attributes())[0]},
                            {{"start", int64_t{1}}});
    Edge* const batch = b.op("Shape", {x}, {{"end", int64_t{1}}});
    dy = b.node(kTenonDomain, "SumTo", {dy, b.op("Concat", {batch, rest}, {{"axis", int64_t{0}}})})[0];
  }
  if (b.needs(Conv::kBias)) {
    Ints others;
    const int rank = b.shapes().shape(Conv::kWeights).size();
    for (int axis = 0; axis < rank; ++axis) {
      if (axis != channel_axis) others.push_back(axis);
    }
    channel_axis == -1 ? b.set_summed(Conv::kBias, dy) : b.set_reshaped(Conv::kBias, b.sum(dy, others));
  }
  b.set_by_kernel({Conv::kX, Conv::kWeights}, {Conv::kX, Conv::kWeights}, {dy});
}

void spread_features(RunContext& context, const PlaneRuns& runs, int64_t groups, const Tensor& weights,
                     const Tensor& features, Tensor& image) {
  const int64_t batch = features.dim(0);
  const int64_t depth = features.dim(1) / groups;
  const int64_t rows = weights.dim(1) * runs.taps;
  Tensor columns = context.temporary(features.type(), {batch, groups, rows, runs.output_size});
  multiply_matrices(context, transposed(context, weights.view({groups, depth, rows}), {0, 2, 1}),
                    features.view({batch, groups, depth, runs.output_size}), columns);
  fold_into(context.parallel(), runs, columns, image);
}

void correlate(RunContext& context, const PlaneRuns& runs, int64_t groups, const Tensor& image,
               const Tensor& features, Tensor& weights) {
  constexpr float kZero = 0;
  const int64_t rows = weights.dim(0) / groups;
  const int64_t columns = weights.dim(1) * runs.taps;
  const int64_t depth = runs.output_size;
  for (int64_t item = 0; item < image.dim(0); ++item) {
    const Tensor windows = unfolded(context, runs, sliced(context, image, 0, item, 1), image.dim(1), &kZero);
    Scratch scratch(context.workspace());
    kernels::gemm_batch(context.parallel(), scratch, groups, [&](int64_t group) {
      return kernels::Gemm{.rows = rows,
                           .columns = columns,
                           .depth = depth,
                           .a = {features.data<float>() + (item * groups + group) * rows * depth, depth},
                           .b = {windows.data<float>() + group * columns * depth, 1, depth},
                           .c = weights.data<float>() + group * rows * columns,
                           .c_stride = columns,
                           .accumulate = item > 0};
    });
  }
}

}  // namespace tenon::core
