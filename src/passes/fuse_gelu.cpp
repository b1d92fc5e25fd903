#include <algorithm>
#include <numbers>

#include "passes/match.h"

namespace tenon::core {
namespace {

/// x, if the edge is 1 + erf(x / sqrt(2)).
Edge* match_erf_gate(const Edge* edge) {
  const Node* const sum = only_made_by(edge, "Add");
  if (sum == nullptr) return nullptr;
  for (const auto [term, one] : either_order(*sum)) {
    const Node* const erf = only_made_by(term, "Erf");
    if (erf == nullptr || !is_scalar(one, 1, term)) continue;
    const std::optional<Scaled> scaled = as_scaled(erf->inputs[0]->producer);
    if (scaled && std::abs(scaled->factor * std::numbers::sqrt2 - 1) < 1e-6) return scaled->operand;
  }
  return nullptr;
}

}  // namespace

/// The product of x, 0.5 and 1 + erf(x / sqrt(2)), in any order and grouping.
Edge* fuse_gelu(Builder& builder, const Node& node) {
  if (!is(node, "Mul") || node.outputs[0]->info.type != kFloat32) return nullptr;
  for (const auto [grouped, third] : either_order(node)) {
    const Node* const pair = only_made_by(grouped, "Mul");
    if (pair == nullptr) continue;
    const std::array factors = {pair->inputs[0], pair->inputs[1], third};
    for (size_t gate = 0; gate < factors.size(); ++gate) {
      Edge* const x = match_erf_gate(factors.at(gate));
      const Edge* const a = factors.at((gate + 1) % 3);
      const Edge* const b = factors.at((gate + 2) % 3);
      if (x != nullptr && (a == x || b == x) && is_scalar(a == x ? b : a, 0.5, x))
        return builder.op("Gelu", {x});
    }
  }
  return nullptr;
}

}  // namespace tenon::core
