#pragma once

#include "graph/graph.h"

namespace tenon::core {

/// Computes at load what doesn't depend on a run's inputs.
class Folder {
 public:
  /// A node is left for the run if its outputs would outweigh its inputs by more than this.
  static constexpr size_t kMostGrowthBytes = size_t{4} << 20;

  Folder(const AccountRef& account, const Parallel& parallel)
      : workspace_(account), context_(workspace_, parallel, account) {}

  /// Replaces the node, whose rule has been applied, with constants if it can.
  bool try_fold(Graph& graph, Node& node);

 private:
  std::vector<Value> evaluate(const Node& node);

  Workspace workspace_;
  RunContext context_;
};

}  // namespace tenon::core
