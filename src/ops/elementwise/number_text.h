#pragma once

#include "graph/run_context.h"
#include "tensor/convert.h"

namespace tenon::core {

// Casts between numbers and strings, in any locale. The tensors have one shape.

/// Floats get the shortest digits that read back the same, and "NaN", "INF" or "-INF".
void print_numbers(RunContext& context, const Tensor& numbers, Tensor& strings);

/// Throws kInvalidArgument for a string that is not a number.
void parse_numbers(const Tensor& strings, Tensor& numbers, ConvertOptions options);

}  // namespace tenon::core
