#pragma once

#include "kernels/gemm.h"

namespace tenon::kernels {

/// Applies the product's epilogue to a block of C whose sums are complete.
void finish_block(const Gemm& product, std::int64_t first_row, std::int64_t rows, std::int64_t first_column,
                  std::int64_t columns);

}  // namespace tenon::kernels
