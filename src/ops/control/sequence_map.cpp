#include "graph/registry.h"
#include "ops/control/body.h"

namespace tenon::core {
namespace {

class SequenceMap final : public Operator {
 public:
  explicit SequenceMap(NodeSpec& spec)
      : body_(read_body(spec, "body", spec.input_count(), spec.output_count())) {}

  void describe_subgraph_inputs(const ShapeContext& context) const override {
    for (int input = 0; input < body_->input_count(); ++input) {
      const ValueInfo info = context.info(input);
      body_->describe_input(input, info.kind == ValueKind::kSequence ? ValueInfo{.type = info.type} : info);
    }
  }

  void infer(ShapeContext& context) const override {
    for (int output = 0; output < context.output_count(); ++output)
      context.set_info(output, {.kind = ValueKind::kSequence, .type = body_->output_info(output).type});
    for (int input = 0; input < body_->input_count(); ++input) context.info(input);
  }

  void run(RunContext& context) const override {
    const AccountRef& account = context.workspace().account();
    const size_t count = context.value(0).items().size();
    std::vector<Value> outputs(context.output_count());
    for (int output = 0; output < context.output_count(); ++output)
      outputs[output] = Value::empty_sequence(account, context.output_type(output));
    std::vector<Value> arguments(body_->input_count());
    for (size_t index = 0; index < count; ++index) {
      for (int input = 0; input < body_->input_count(); ++input) {
        const Value& given = context.value(input);
        require(given.is_tensor() || given.items().size() == count,
                "input {} is a {}, but the first has {} items", input, given, count);
        arguments[input] = given.is_tensor() ? given : given.items()[index];
      }
      for (int output = 0; const Value& result : body_->run(context, arguments)) {
        require_like(result, {.type = context.output_type(output)}, "output", output);
        outputs[output] = outputs[output].appended(account, result.tensor());
        ++output;
      }
    }
    for (int output = 0; output < context.output_count(); ++output)
      context.set_output(output, std::move(outputs[output]));
  }

 private:
  SubgraphRef body_;
};

}  // namespace

void add_sequence_map(Registry& registry) {
  registry.add<SequenceMap>("SequenceMap",
                            {.since = 17, .inputs = {1, Arity::kMany}, .outputs = {1, Arity::kMany}});
}

}  // namespace tenon::core
