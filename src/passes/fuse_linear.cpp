#include "ops/elementwise/activation.h"
#include "ops/linalg/linear.h"
#include "passes/match.h"

namespace tenon::core {
namespace {

Edge* linear(Builder& builder, std::vector<Edge*> inputs, Attributes attributes = {}) {
  return builder.node(kTenonDomain, "Linear", std::move(inputs), std::move(attributes))[0];
}

/// A Linear that can still take a step at its end.
const Node* open_linear(const Edge* edge) {
  const Node* const node = only_made_by(edge, "Linear");
  return node != nullptr && node->input(Linear::kResidual) == nullptr ? node : nullptr;
}

/// The edge as a vector, if it is a constant with one element for each of the product's columns.
Edge* as_bias(Builder& builder, const Edge* edge, const Node& product) {
  const Tensor* const tensor = edge->tensor();
  if (tensor == nullptr || tensor->rank() < 1 || tensor->rank() > std::max(product.outputs[0]->rank(), 1))
    return nullptr;
  const Dim columns = product.as<Linear>()->columns(KnownInputs(product).context());
  if (!columns.is(tensor->dim(-1)) || !columns.is(tensor->size())) return nullptr;
  return builder.constant(tensor->view({tensor->size()}));
}

Edge* absorb_sum(Builder& builder, const Node& sum) {
  for (const auto [result, term] : either_order(sum)) {
    const Node* const product = open_linear(result);
    if (product == nullptr) continue;
    std::vector<Edge*> inputs = {product->input(0), product->input(1), product->input(2), nullptr};
    const bool takes_bias = inputs[Linear::kBias] == nullptr && !product->as<Linear>()->has_activation();
    if (Edge* const bias = takes_bias ? as_bias(builder, term, *product) : nullptr) {
      inputs[Linear::kBias] = bias;
    } else if (result->info.shape && term->info.shape && may_match(*result->info.shape, *term->info.shape)) {
      inputs[Linear::kResidual] = term;
    } else {
      continue;
    }
    return linear(builder, inputs, product->attributes);
  }
  return nullptr;
}

}  // namespace

/// A MatMul by a constant matrix becomes a Linear, which then absorbs a bias, an activation and a residual.
Edge* fuse_linear(Builder& builder, const Node& node) {
  if (node.outputs[0]->info.type != kFloat32) return nullptr;
  if (is(node, "MatMul") && node.inputs[1]->is_constant() && node.inputs[1]->rank() == 2)
    return linear(builder, node.inputs);
  if (is(node, "Add")) return absorb_sum(builder, node);
  if (const auto* const activation = node.as<Activation>()) {
    const Node* const product = open_linear(node.inputs[0]);
    if (product == nullptr || product->as<Linear>()->has_activation()) return nullptr;
    Attributes attributes = product->attributes;
    write_fused_activation(activation->function(), attributes);
    return linear(builder, product->inputs, attributes);
  }
  return nullptr;
}

}  // namespace tenon::core
