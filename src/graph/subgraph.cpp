#include "graph/subgraph.h"

namespace tenon::core {

Subgraph::Subgraph(std::unique_ptr<Graph> graph, int own_inputs)
    : graph_(std::move(graph)),
      own_inputs_(own_inputs),
      captures_(static_cast<int>(graph_->inputs().size()) - own_inputs),
      outputs_(graph_->outputs().size()) {}

void Subgraph::describe_input(int index, ValueInfo info) const {
  Edge& input = *graph_->inputs()[index];
  if (info.type == kUndefined) info = {.kind = input.info.kind, .type = input.info.type};
  graph_->describe(input, info);
}

void Subgraph::note_outputs() {
  for (size_t i = 0; i < outputs_.size(); ++i) {
    ValueInfo& info = outputs_[i] = graph_->outputs()[i]->info;
    // A symbol made inside the body may stand for another size in each call.
    info.contents.reset();
    for (int axis = 0; info.shape && axis < info.shape->size(); ++axis) {
      if (Dim& size = (*info.shape)[axis]; !size.is_known()) size = Dim::unknown();
    }
  }
}

void Subgraph::finish(std::unique_ptr<const SubgraphRunner> runner) {
  runner_ = std::move(runner);
  graph_.reset();
}

std::vector<Value> Subgraph::run(RunContext& context, std::span<const Value> inputs) const {
  require(std::ssize(inputs) == own_inputs_, "the body has {} inputs, but is given {}", own_inputs_,
          inputs.size());
  std::vector<const Value*> all;
  all.reserve(own_inputs_ + captures_);
  for (const Value& input : inputs) all.push_back(&input);
  for (int index = context.input_count() - captures_; index < context.input_count(); ++index) {
    all.push_back(context.has_input(index) ? &context.value(index) : nullptr);
  }
  return runner_->run_nested(context, all);
}

std::vector<Subgraph*> subgraphs_of(const Node& node) {
  std::vector<Subgraph*> subgraphs;
  for (const auto& attribute : node.attributes) {
    if (const auto* subgraph = std::get_if<SubgraphRef>(&attribute.second))
      subgraphs.push_back(subgraph->get());
  }
  return subgraphs;
}

}  // namespace tenon::core
