#pragma once

#include "kernels/gemm.h"

namespace tenon::kernels {

/// A right operand of few bits, dequantized one panel at a time: (code - zero point) * scale. Each array is a
/// matrix of `columns` that has been through pack_matrix.
class BlockQuantizedMatrix final : public PanelSource {
 public:
  struct Layout {
    std::int64_t columns;
    std::int64_t block_size;  ///< The depth that shares a scale.
    std::int64_t blocks;
    int bits;            ///< 2, 4 or 8.
    const float* codes;  ///< The bits of each are consecutive depths, from the low end up.
    const float* scales;
    const float* zero_points;  ///< Null for the middle of the codes' range.
  };

  explicit BlockQuantizedMatrix(const Layout& layout) : layout_(layout) {}

  void pack(const Gemm& product, const PanelBounds& bounds, float* panel) const override;

  /// y = x B + bias, with the bits that a Gemm gives that row. No panel is written, and the codes are read in
  /// order. The bias may be null.
  void multiply_row(const core::Parallel& parallel, std::span<const float> x, const float* bias,
                    float* y) const;

 private:
  Layout layout_;
};

}  // namespace tenon::kernels
