#pragma once

// The gradients of what channels_last.h computes. Each takes the windows of the forward step, whose `y` it
// doesn't use.

#include "kernels/channels_last.h"

namespace tenon::kernels {

/// Fills `gradient` as [outputs, taps, inputs], or for a depthwise convolution as [taps, channels].
void filter_gradient(const core::Parallel& parallel, core::Scratch& scratch, const ImageWindows& windows,
                     const Filters& filters, const float* dy, float* gradient);

/// The first of a window's largest elements gets its gradient.
void max_pool_gradient(const core::Parallel& parallel, const ImageWindows& windows, const float* dy,
                       float* dx);

}  // namespace tenon::kernels
