#pragma once

#include <optional>

#include "kernels/gemm.h"

namespace tenon::kernels {

/// Applies the product's epilogue to a block of C whose sums are complete.
void finish_block(const Gemm& product, std::int64_t first_row, std::int64_t rows, std::int64_t first_column,
                  std::int64_t columns);

/// Unset unless a tile can do all the steps, which spares a second pass over C.
std::optional<TileEpilogue> in_tiles(const Epilogue& steps);

}  // namespace tenon::kernels
