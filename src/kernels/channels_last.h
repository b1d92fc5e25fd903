#pragma once

// Windows over images that are [batch, height, width, channels]. With channels side by side, vectors run over
// them whatever the image's size, and a convolution is a product with weights that were packed at load.

#include "kernels/gemm.h"
#include "kernels/window_axis.h"

namespace tenon::kernels {

struct ImageWindows {
  std::int64_t output_pixels() const { return batch * down.output * across.output; }

  bool is_pointwise() const { return down.is_pointwise() && across.is_pointwise(); }

  /// The first channel of a pixel that is not in the padding.
  const float* pixel(std::int64_t image, std::int64_t row, std::int64_t column) const {
    return x + ((image * down.input + row) * across.input + column) * channels;
  }

  std::int64_t batch = 0;
  std::int64_t channels = 0;  ///< Of the input.
  WindowAxis down;
  WindowAxis across;
  const float* x = nullptr;
  float* y = nullptr;
};

/// Writes the windows of `count` outputs as rows, tap after tap, with zeros for the padding.
void unfold_pixels(const ImageWindows& windows, std::int64_t first, std::int64_t count, float* rows);

/// Weights with any strides.
struct FilterView {
  /// Inputs by outputs, from `output` on.
  MatrixView of_tap(std::int64_t tap, std::int64_t output) const {
    return {data + tap * tap_stride + output * output_stride, input_stride, output_stride};
  }

  const float* data = nullptr;
  std::int64_t output_stride = 0;
  std::int64_t input_stride = 0;
  std::int64_t tap_stride = 1;
};

/// One convolution's weights.
struct Filters {
  enum class Method : std::uint8_t {
    kProduct,
    kWinograd,   ///< For 3x3 kernels: a quarter of the multiplications, from four times the weights.
    kDepthwise,  ///< Each channel has a filter of its own.
  };

  /// It doesn't depend on the image or the batch, so neither do a pixel's bits.
  bool suits_winograd(const WindowAxis& down, const WindowAxis& across) const;

  /// ONNX has them as [outputs, inputs, height, width].
  FilterView as_stored(const float* weights) const { return {weights, inputs * taps, taps}; }

  std::int64_t packed_floats() const;
  void pack(const core::Parallel& parallel, core::Workspace& workspace, FilterView weights,
            float* target) const;

  Method method = Method::kProduct;
  std::int64_t outputs = 0;
  std::int64_t inputs = 0;
  std::int64_t taps = 0;
  const float* packed = nullptr;
  bool is_rounded = false;  ///< As Gemm has it.
};

/// The epilogue's columns are the output's channels.
void convolve_channels_last(const core::Parallel& parallel, core::Scratch& scratch,
                            const ImageWindows& windows, const Filters& filters, const Epilogue& epilogue);

/// The same for filters of that method, which need no scratch.
void convolve_depthwise(const core::Parallel& parallel, const ImageWindows& windows, const Filters& filters,
                        const Epilogue& epilogue);

/// NaN wins, and a window that is all padding gives minus infinity.
void max_pool_channels_last(const core::Parallel& parallel, const ImageWindows& windows);

}  // namespace tenon::kernels
