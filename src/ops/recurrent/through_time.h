#pragma once

#include "graph/run_context.h"
#include "ops/recurrent/cells.h"

namespace tenon::core {

struct RecurrentForm {
  Cell cell;
  int64_t gates;
  bool is_linear_before_reset;
  bool is_batch_first;
  int directions;
  bool is_reversed;  ///< Of the first direction.
  std::span<const GateFunction> functions;
};

/// The gradient kernel of RNN, GRU and LSTM. It runs the sequence again, keeping every step's gates, and then
/// goes back through them.
void recurrent_gradient(RunContext& context, const RecurrentForm& form);

}  // namespace tenon::core
