#pragma once

#include "graph/run_context.h"
#include "tensor/convert.h"

namespace tenon::core {

/// Converts between any two types, in any locale. The tensors have one shape. A float is printed with the
/// shortest digits that read back the same, or as "NaN", "INF" or "-INF". A string that is not a number
/// throws.
void cast_into(RunContext& context, const Tensor& source, Tensor& target, ConvertOptions options = {});

}  // namespace tenon::core
