#pragma once

// What the gradients of convolutions share. A convolution turns an `image` into `features`, and its transpose
// the other way round. Tensors are [batch, channels, ...], and weights [features, image channels / groups,
// ...].

#include "graph/backward.h"
#include "kernels/elementwise.h"
#include "ops/convolution/unfold.h"

namespace tenon::core {

/// The rule of an operator with Conv's inputs, whose kernel gives the gradients of the first two.
void convolution_gradient(Backward& b, const kernels::Unary& activation, int channel_axis);

/// Fills `image` with the sums of the features that each of its elements goes into.
void spread_features(RunContext& context, const PlaneRuns& runs, int64_t groups, const Tensor& weights,
                     const Tensor& features, Tensor& image);

/// Fills `weights` with the sums of the products of the elements that each joins, in float32.
void correlate(RunContext& context, const PlaneRuns& runs, int64_t groups, const Tensor& image,
               const Tensor& features, Tensor& weights);

}  // namespace tenon::core
