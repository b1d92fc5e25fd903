#pragma once

#include <vector>

#include "graph/node_spec.h"
#include "kernels/elementwise.h"

namespace tenon::core {

/// One of the activations that a recurrent operator may name.
class GateFunction {
 public:
  /// For each direction, as many as `defaults` has.
  static std::vector<GateFunction> read_all(NodeSpec& spec, const Strings& defaults, int directions);

  /// In place, after clipping to the node's bound.
  void operator()(float* values, int64_t count, bool clips = true) const;
  void operator()(double* values, int64_t count, bool clips = true) const;

  /// Whether `apply_slope` works: the slope follows from the result, and nothing is clipped.
  bool has_slope() const;
  /// Multiplies gradients by the slopes at which the function gave `results`.
  void apply_slope(const float* results, float* gradients, int64_t count) const;

 private:
  struct Definition;

  const Definition* definition_ = nullptr;
  kernels::Unary parameters_;
  float bound_ = 0;
};

}  // namespace tenon::core
