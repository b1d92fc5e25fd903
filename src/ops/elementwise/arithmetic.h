#pragma once

#include "graph/run_context.h"
#include "kernels/elementwise.h"

namespace tenon::core {

/// Fills `y` from inputs of its type that broadcast to its shape. Integers wrap around, and throw on division
/// by zero. `y` may share the buffer of an input of its own size.
void apply_arithmetic(const Parallel& parallel, kernels::Binary function, const Tensor& a, const Tensor& b,
                      Tensor& y);

}  // namespace tenon::core
