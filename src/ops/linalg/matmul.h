#pragma once

#include "graph/run_context.h"

namespace tenon::core {

/// The shape of a matrix product, as in NumPy: leading axes broadcast, and a vector is a row on the left and
/// a column on the right. Throws if the operands don't fit.
Dims matmul_shape(const Dims& a, const Dims& b);

/// Fills `y`, which has that shape. All three have one arithmetic type.
void multiply_matrices(RunContext& context, const Tensor& a, const Tensor& b, Tensor& y);

}  // namespace tenon::core
