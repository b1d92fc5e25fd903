#pragma once

// The gradients of what channels_last.h computes. Each takes the windows of the forward step, whose `y` it
// doesn't use.

#include "kernels/channels_last.h"

namespace tenon::kernels {

/// A convolution's weights, laid out for the gradient of its input.
class BackwardFilters {
 public:
  BackwardFilters() = default;
  /// Of the axes, only what a node's attributes state is used.
  BackwardFilters(const Filters& forward, const WindowAxis& down, const WindowAxis& across);

  /// Equal for those that pack the same weights alike.
  int layout() const { return 2 * static_cast<int>(forward_.method) + (is_convolution_ ? 1 : 0); }

  std::int64_t packed_floats() const;
  void pack(const core::Parallel& parallel, core::Workspace& workspace, const float* weights,
            float* target) const;

  void input_gradient(const core::Parallel& parallel, core::Scratch& scratch, const ImageWindows& windows,
                      const float* packed, const float* dy, float* dx) const;

 private:
  void spread_to_row(const ImageWindows& w, std::int64_t index, const float* packed, const float* dy,
                     float* dx) const;

  Filters forward_;
  /// With strides of 1 the gradient is a convolution too, by the mirrored kernel.
  bool is_convolution_ = false;
  Filters mirrored_;
};

/// Fills `gradient` as [outputs, taps, inputs], or for a depthwise convolution as [taps, channels].
void filter_gradient(const core::Parallel& parallel, core::Scratch& scratch, const ImageWindows& windows,
                     const Filters& filters, const float* dy, float* gradient);

/// The first of a window's largest elements gets its gradient.
void max_pool_gradient(const core::Parallel& parallel, const ImageWindows& windows, const float* dy,
                       float* dx);

}  // namespace tenon::kernels
