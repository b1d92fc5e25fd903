#pragma once

#include "graph/node_spec.h"
#include "graph/subgraph.h"

namespace tenon::core {

/// A subgraph attribute. Throws unless it has this many inputs and outputs.
SubgraphRef read_body(NodeSpec& spec, std::string_view name, int inputs, int outputs);

/// The one element of a bool tensor.
bool read_condition(const Value& value);

/// What stays true of a value that is replaced in each iteration.
inline ValueInfo kind_and_type(const ValueInfo& info) { return {.kind = info.kind, .type = info.type}; }

/// Throws unless a value from a subgraph has the kind and type that later nodes were loaded for. An empty
/// optional always does.
void require_like(const Value& value, const ValueInfo& info, const char* what, int index);

/// Collects a tensor from each iteration as the slices of one.
class Stack {
 public:
  /// Throws unless the value is a tensor like those before it.
  void push(RunContext& context, const Value& value);

  /// The slices along a new axis. With none, `item` gives the type and what is known of the shape.
  Tensor finish(RunContext& context, const ValueInfo& item, int64_t axis = 0, bool is_reversed = false) const;

 private:
  Tensor slices_;  // with room to spare
  int64_t count_ = 0;
};

}  // namespace tenon::core
