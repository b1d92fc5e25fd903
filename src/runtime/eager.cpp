#include "runtime/eager.h"

#include "graph/builder.h"
#include "ops/registry.h"
#include "passes/passes.h"
#include "runtime/call.h"
#include "runtime/program.h"

namespace tenon::core {
namespace {

/// Far above what any operator has, and low enough to refuse a mistake before it is allocated.
constexpr int kMostOutputs = 1 << 16;

/// The call as a graph of one node, so that an operator defined by expansion works like any other. Its inputs
/// are constants, which lets an expansion see all of them.
Program compile(const OperatorCall& call, std::span<const Pin<ValueResource>> inputs,
                const AccountRef& account) {
  Graph graph(std::make_shared<GraphFamily>(GraphFamily{operator_registry(), account}));
  std::vector<Edge*> edges;
  for (const auto& input : inputs) edges.push_back(input ? graph.add_constant(input->value()) : nullptr);
  try {
    for (Edge* output :
         Builder(graph).node(call.domain, call.op_type, edges, call.attributes, call.output_count)) {
      graph.add_output(output);
    }
  } catch (const Error& error) {
    rethrow_within(error, describe_node("", call.op_type));
  }
  lower(graph);
  return Program(graph);
}

}  // namespace

std::vector<Pin<ValueResource>> call_operator(Scope& scope, const OperatorCall& call) {
  require(call.output_count >= 1 && call.output_count <= kMostOutputs,
          "the number of outputs must be from 1 to {}, got {}", kMostOutputs, call.output_count);
  std::vector<Pin<ValueResource>> inputs;
  for (const Handle handle : call.inputs) {
    const auto& input =
        inputs.emplace_back(handle == Handle::kNull ? Pin<ValueResource>() : pin<ValueResource>(handle));
    if (input) scope.require_same_environment(*input, "an operand");
  }
  const Call here(scope);
  return here.run([&] {
    const Program program = compile(call, inputs, scope.account());
    Workspace workspace(scope.account());
    std::vector<Value> values =
        program.run(workspace, here.parallel(), scope.account(), {.outputs = program.all_outputs()});
    for (Value& value : values) value = std::move(value).owned_by(scope.account());
    return here.deliver(std::move(values));
  });
}

}  // namespace tenon::core
