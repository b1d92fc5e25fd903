#pragma once

#include "kernels/gemm.h"
#include "kernels/window_axis.h"

namespace tenon::kernels {

/// y = activation(convolution + bias + residual), with x [batch, groups * inputs, ...], weights
/// [groups * outputs, inputs, ...] and y [batch, groups * outputs, ...].
struct Convolution {
  /// For the channels from `channel` on, whose outputs start at `offset`.
  Epilogue epilogue_at(std::int64_t channel, std::int64_t offset) const {
    return {.row_bias = bias != nullptr ? bias + channel : nullptr,
            .activation = activation,
            .residual = residual != nullptr ? residual + offset : nullptr,
            .adds_residual_first = true};
  }

  std::int64_t batch = 0;
  std::int64_t groups = 1;
  std::int64_t inputs = 0;   ///< Channels of each group.
  std::int64_t outputs = 0;  ///< Channels of each group.
  WindowAxes axes;
  const float* x = nullptr;
  const float* weights = nullptr;
  const float* bias = nullptr;      ///< May be null.
  const float* residual = nullptr;  ///< May be null. Laid out like y, and not the same array.
  Unary activation;
  float* y = nullptr;
};

void convolve(const core::Parallel& parallel, core::Scratch& scratch, const Convolution& convolution);

}  // namespace tenon::kernels
