#pragma once

#include "kernels/channels_last.h"

namespace tenon::kernels {

/// A convolution's weights, laid out for its transpose with channels last. That is ConvTranspose, and also
/// the gradient of the convolution's input.
class TransposedFilters {
 public:
  TransposedFilters() = default;
  /// Of the axes, only what a node's attributes state is used.
  TransposedFilters(const Filters& forward, const WindowAxis& down, const WindowAxis& across);

  /// Equal for those that pack the same weights alike.
  int layout() const { return 2 * static_cast<int>(forward_.method) + (is_convolution_ ? 1 : 0); }

  std::int64_t packed_floats() const;
  void pack(const core::Parallel& parallel, core::Workspace& workspace, const float* weights,
            float* target) const;

  /// `windows` are those of the forward convolution, and their `x` and `y` aren't used. `source` is laid out
  /// like its output, and `target` like its input. `bias` is null, or has a number for each channel.
  void convolve(const core::Parallel& parallel, core::Scratch& scratch, const ImageWindows& windows,
                const float* packed, const float* source, float* target, const float* bias = nullptr) const;

 private:
  void spread(const ImageWindows& w, std::int64_t row, Interval pixels, const float* packed,
              const float* source, float* target) const;

  Filters forward_;
  /// With strides of 1 the transpose is a convolution too, by the mirrored kernel.
  bool is_convolution_ = false;
  Filters mirrored_;
};

}  // namespace tenon::kernels
