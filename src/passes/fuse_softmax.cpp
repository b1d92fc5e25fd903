#include <bit>

#include "ops/reduction/reduce.h"
#include "passes/match.h"

namespace tenon::core {
namespace {

/// The axis along which the edge is this reduction of `operand`, if that is a single one, and is kept.
std::optional<int64_t> reduced_axis(const Edge* edge, std::string_view op_type, const Edge* operand) {
  const Node* const node = only_made_by(edge, op_type);
  if (node == nullptr || node->inputs[0] != operand || !node->as<Reduce>()->keeps_axes() || edge->rank() < 1)
    return std::nullopt;
  const auto axes = node->as<Reduce>()->axes(KnownInputs(*node).context()).to_ulong();
  return std::has_single_bit(axes) ? std::optional<int64_t>(std::countr_zero(axes)) : std::nullopt;
}

/// The operator on x, if `shifted` is x - max(x) and `sum` adds up `exponential`, which is exp(shifted).
Edge* fuse_core(Builder& builder, std::string_view op_type, const Edge* shifted, const Node* exponential,
                const Edge* sum) {
  const Node* const shift = made_by(shifted, "Sub");
  if (shift == nullptr || exponential == nullptr || exponential->inputs[0] != shifted) return nullptr;
  const std::optional<int64_t> axis = reduced_axis(shift->inputs[1], "ReduceMax", shift->inputs[0]);
  if (!axis || axis != reduced_axis(sum, "ReduceSum", exponential->outputs[0])) return nullptr;
  return builder.op(op_type, {shift->inputs[0]}, {{"axis", *axis}});
}

}  // namespace

/// A softmax or its logarithm, spelled out. The operator is faster, and keeps a probability near 1 apart
/// from 1.
Edge* fuse_softmax(Builder& builder, const Node& node) {
  if (is(node, "Div")) {
    const Node* const exponential = made_by(node.inputs[0], "Exp");
    return exponential != nullptr
               ? fuse_core(builder, "Softmax", exponential->inputs[0], exponential, node.inputs[1])
               : nullptr;
  }
  const Node* const logarithm = is(node, "Sub") ? only_made_by(node.inputs[1], "Log") : nullptr;
  const Node* const sum = logarithm != nullptr ? made_by(logarithm->inputs[0], "ReduceSum") : nullptr;
  return sum != nullptr ? fuse_core(builder, "LogSoftmax", node.inputs[0],
                                    only_made_by(sum->inputs[0], "Exp"), logarithm->inputs[0])
                        : nullptr;
}

}  // namespace tenon::core
