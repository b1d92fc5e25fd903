#pragma once

#include "graph/run_context.h"

namespace tenon::core {

/// Fills `y`, whose shape broadcasts to that of `x`, with the sums of the elements that each would become.
void sum_into(RunContext& context, const Tensor& x, Tensor& y);

}  // namespace tenon::core
