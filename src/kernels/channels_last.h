#pragma once

// Windows over images that are [batch, height, width, channels]. With channels side by side, vectors run over
// them whatever the image's size, and a convolution is a product with weights that were packed at load.

#include "kernels/gemm.h"
#include "kernels/window_axis.h"

namespace tenon::kernels {

struct ImageWindows {
  std::int64_t output_pixels() const { return batch * down.output * across.output; }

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

/// One convolution's weights, which ONNX has as [outputs, inputs, height, width].
struct Filters {
  enum class Method : std::uint8_t {
    kProduct,
    kWinograd,   ///< For 3x3 kernels: a quarter of the multiplications, from four times the weights.
    kDepthwise,  ///< Each channel has a filter of its own.
  };

  /// It doesn't depend on the image or the batch, so neither do a pixel's bits.
  bool suits_winograd(const WindowAxis& down, const WindowAxis& across) const;

  std::int64_t packed_floats() const;
  void pack(const core::Parallel& parallel, core::Workspace& workspace, const float* weights,
            float* target) const;

  Method method = Method::kProduct;
  std::int64_t outputs = 0;
  std::int64_t inputs = 0;
  std::int64_t taps = 0;
  const float* packed = nullptr;
};

/// The epilogue's columns are the output's channels.
void convolve_channels_last(const core::Parallel& parallel, core::Scratch& scratch,
                            const ImageWindows& windows, const Filters& filters, const Epilogue& epilogue);

/// NaN wins, and a window that is all padding gives minus infinity.
void max_pool_channels_last(const core::Parallel& parallel, const ImageWindows& windows);

}  // namespace tenon::kernels
