#include "ops/elementwise/activation.h"
#include "passes/match.h"

namespace tenon::core {

/// x times its own sigmoid or hard sigmoid.
Edge* fuse_swish(Builder& builder, const Node& node) {
  if (!is(node, "Mul") || node.outputs[0]->info.type != kFloat32) return nullptr;
  using enum kernels::Unary::Kind;
  for (const auto [x, gate] : either_order(node)) {
    if (const Node* const soft = only_made_by(gate, "Sigmoid"); soft != nullptr && soft->inputs[0] == x)
      return activate(builder, {kSwish, 1}, x);
    if (const Node* const hard = only_made_by(gate, "HardSigmoid"); hard != nullptr && hard->inputs[0] == x) {
      const kernels::Unary& function = hard->as<Activation>()->function();
      return activate(builder, {kHardSwish, function.alpha, function.beta}, x);
    }
  }
  return nullptr;
}

}  // namespace tenon::core
