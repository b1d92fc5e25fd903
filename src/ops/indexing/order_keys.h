#pragma once

#include "graph/run_context.h"

namespace tenon::core {

/// A uint64 for each element of a numeric or bool tensor, in the same order as the elements. Both zeros have
/// one key, and every NaN has the largest. So one sort serves all types, and no NaN can derail it.
Tensor order_keys(RunContext& context, const Tensor& x);

}  // namespace tenon::core
