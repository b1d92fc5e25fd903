#include "graph/subgraph.h"
#include "passes/match.h"
#include "passes/passes.h"

namespace tenon::core {

// Each is in a file of its name.
Edge* fuse_attention(Builder& builder, const Node& node);
Edge* fuse_convolution(Builder& builder, const Node& node);
Edge* fuse_gelu(Builder& builder, const Node& node);
Edge* fuse_layer_normalization(Builder& builder, const Node& node);
Edge* fuse_linear(Builder& builder, const Node& node);
Edge* fuse_reshape(Builder& builder, const Node& node);
Edge* fuse_softmax(Builder& builder, const Node& node);
Edge* fuse_swish(Builder& builder, const Node& node);
Edge* fuse_transpose(Builder& builder, const Node& node);

namespace {

constexpr std::array kFusions = {fuse_transpose, fuse_reshape, fuse_gelu,
                                 fuse_swish,     fuse_softmax, fuse_layer_normalization,
                                 fuse_attention, fuse_linear,  fuse_convolution};

/// A pattern that asks for more than is known of a shape doesn't match.
Edge* attempt(Fusion fusion, Builder& builder, const Node& node) {
  try {
    return fusion(builder, node);
  } catch (const NotYetKnown&) {
    return nullptr;
  }
}

}  // namespace

// One sweep is enough: a fused node is visited next, and later nodes see it as their producer.
void fuse(Graph& graph) {
  graph.sweep([&](Node& node) {
    for (const Subgraph* subgraph : subgraphs_of(node)) fuse(subgraph->graph());
    if (node.outputs.size() != 1 || node.outputs[0] == nullptr) return;
    Builder builder(graph, node.name);
    for (const Fusion fusion : kFusions) {
      if (Edge* const fused = attempt(fusion, builder, node)) {
        graph.replace(node, std::span(&fused, 1));
        return;
      }
    }
  });
}

}  // namespace tenon::core
