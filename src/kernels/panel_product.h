#pragma once

#include <cstdint>

namespace tenon::kernels {

/// A matrix with any strides, counted in elements. A transposed operand just swaps them.
struct MatrixView {
  const float* at(std::int64_t row, std::int64_t column) const {
    return data + row * row_stride + column * column_stride;
  }
  MatrixView from(std::int64_t row, std::int64_t column) const {
    return {at(row, column), row_stride, column_stride};
  }
  MatrixView transposed() const { return {data, column_stride, row_stride}; }

  const float* data = nullptr;
  std::int64_t row_stride = 0;
  std::int64_t column_stride = 1;
};

/// The register tile of this process's instruction set.
struct TileShape {
  std::int64_t lanes;
  std::int64_t rows;
  std::int64_t columns;  ///< The width of a full panel.
};

TileShape tile_shape();

/// What is done to a finished sum before it leaves its register, in this order.
struct TileEpilogue {
  const float* bias = nullptr;      ///< One for each column.
  const float* residual = nullptr;  ///< Laid out like C.
  bool clamps = false;
  float low = 0;
  float high = 0;
};

/// C = A B for a B of one panel: at most a tile's columns, stored row after row with each row padded to whole
/// vectors. Every element is one chain of multiply-adds in the order of depth, whatever tile it falls in.
struct PanelProduct {
  std::int64_t rows = 0;
  std::int64_t columns = 0;
  std::int64_t depth = 0;
  MatrixView a;
  const float* panel = nullptr;
  float* c = nullptr;
  std::int64_t c_stride = 0;
  bool accumulate = false;  ///< Whether the finished sums are added to C.
  /// If set, as many bytes as the panel has are fetched from here into the cache along the way.
  const float* next_panel = nullptr;
  TileEpilogue epilogue;
  bool is_in_pairs = false;  ///< Whether each float of A and B is two bfloat16.
};

void multiply_panel(const PanelProduct& product);

/// Lays `depth` rows and at most a tile's columns of `b` out as a panel.
void pack_panel(MatrixView b, std::int64_t depth, std::int64_t columns, float* panel);

}  // namespace tenon::kernels
