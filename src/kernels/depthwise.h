#pragma once

#include "kernels/convolution.h"

namespace tenon::kernels {

/// Computes a convolution with one input channel in each group, over one or two axes, and returns true.
/// Returns false for any other, and for one that is mostly padding or skips most of its input.
bool try_depthwise(const core::Parallel& parallel, core::Scratch& scratch, const Convolution& convolution);

}  // namespace tenon::kernels
