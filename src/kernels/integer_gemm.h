#pragma once

#include <cstdint>
#include <optional>

#include "kernels/bytes.h"
#include "kernels/gemm.h"

namespace tenon::kernels {

/// A matrix of int8 or uint8 with any strides.
struct ByteMatrix {
  ByteMatrix transposed() const { return {data, column_stride, row_stride, is_signed}; }

  const std::uint8_t* data = nullptr;
  std::int64_t row_stride = 0;
  std::int64_t column_stride = 1;
  bool is_signed = false;
};

/// A number for each row or column or, with a step of 0, one for all. Without data they are 0.
struct Offsets {
  std::int32_t operator[](std::int64_t index) const { return data != nullptr ? data[index * step] : 0; }

  const std::int32_t* data = nullptr;
  std::int64_t step = 0;
};

/// C = (A - its rows' zero points) (B - its columns' zero points) + the biases. It is exact on every
/// CPU, and wraps around like int32.
struct IntegerGemm {
  std::int64_t rows = 0;
  std::int64_t columns = 0;
  std::int64_t depth = 0;
  ByteMatrix a;
  /// If set, `a` has a row for each pixel of these, and a row of the product is a window, tap after tap. The
  /// padding is the zero point, of which there must be only one.
  std::optional<ByteImages> images;
  ByteMatrix b;                            ///< Its data is not read if `packed_b` is set.
  const std::int32_t* packed_b = nullptr;  ///< From pack_bytes.
  Offsets a_zero_points;
  Offsets b_zero_points;
  Offsets row_biases;
  Offsets column_biases;
  std::int32_t* c = nullptr;  ///< Dense.

  /// In place of `c`: the sums as floats, times a scale or one for each column, and then through an epilogue
  /// that has no scale or row bias.
  struct {
    float* c = nullptr;
    std::span<const float> scales;
    Epilogue epilogue;
  } scaled;

  /// In place of `scaled.c`: those floats as codes. The epilogue may then have only a column bias.
  struct {
    std::uint8_t* c = nullptr;
    ByteCoding coding;
  } quantized;
};

/// The stretches of a window that lie together in its image.
inline std::int64_t runs_in_window(const WindowAxis& down, const WindowAxis& across) {
  return down.kernel * (across.dilation == 1 ? 1 : across.kernel);
}

/// Words that a packed B takes. A product over images needs it packed for the runs in their window.
std::int64_t packed_words(std::int64_t depth, std::int64_t columns, std::int64_t runs = 1);

void pack_bytes(const core::Parallel& parallel, ByteMatrix b, std::int64_t depth, std::int64_t columns,
                std::int32_t* packed, std::int64_t runs = 1);

void integer_gemm(const core::Parallel& parallel, core::Workspace& workspace, const IntegerGemm& product);

}  // namespace tenon::kernels
