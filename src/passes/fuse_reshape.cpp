#include "ops/layout/reshape.h"
#include "passes/match.h"

namespace tenon::core {

/// Exporters compute a Reshape's target from Shape, Gather and Concat even when it only keeps the leading
/// sizes. Spelling those as 0 makes the target constant, and the whole chain goes.
Edge* fuse_reshape(Builder& builder, const Node& node) {
  const auto* const reshape = node.as<Reshape>();
  if (reshape == nullptr || node.inputs[1]->is_constant()) return nullptr;
  const std::optional<Dims>& input = node.inputs[0]->info.shape;
  const std::optional<Dims>& target = node.inputs[1]->info.contents;
  if (!input || !target) return nullptr;
  Ints fixed;
  for (int axis = 0; axis < target->size(); ++axis) {
    const Dim size = (*target)[axis];
    if (size.is_known() && !(size.is(0) && reshape->keeps_zero())) {
      fixed.push_back(size.value());
    } else if (axis < input->size() && size.is((*input)[axis])) {
      fixed.push_back(0);
    } else {
      return nullptr;
    }
  }
  return builder.op("Reshape", {node.inputs[0], builder.ints(fixed)});
}

}  // namespace tenon::core
