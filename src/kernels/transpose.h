#pragma once

#include <cstdint>

#include "base/thread_pool.h"

namespace tenon::kernels {

/// Transposes `count` dense matrices of rows x columns. It only moves bits, so it suits any type of this
/// size.
void transpose_matrices(const core::Parallel& parallel, std::int64_t count, std::int64_t rows,
                        std::int64_t columns, const float* source, float* target);

}  // namespace tenon::kernels
