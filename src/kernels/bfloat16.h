#pragma once

// Products of operands that are rounded to bfloat16. Two that follow each other in depth share the 32 bits of
// a float, so panels and tiles are those of a product of half the depth.

#include "kernels/gemm.h"

namespace tenon::kernels {

/// Whether the CPU multiplies such pairs itself. Nothing else here may be used otherwise.
bool has_bfloat16_products();

inline std::int64_t pairs_in(std::int64_t depth) { return core::divide_up(depth, 2); }

/// From what pack_matrix made to the packed_size(pairs_in(depth), columns) floats of `pairs`.
void round_panels(const core::Parallel& parallel, const float* packed, std::int64_t depth,
                  std::int64_t columns, float* pairs);

/// `pairs` may start at the row itself, or before it.
void round_row(const float* row, std::int64_t depth, float* pairs);

}  // namespace tenon::kernels
