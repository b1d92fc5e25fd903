#include "ops/common/wide_steps.h"

namespace tenon::core {
namespace {

/// Sum and Mean.
class Sum final : public ExpandedOperator {
 public:
  explicit Sum(bool averages) : averages_(averages) {}

  void infer(ShapeContext& context) const override { context.common_type({}, kFloatTypes); }

 private:
  void build(Expansion& e) const override {
    const WideSteps wide(e, 0);
    Edge* sum = wide.input(0);
    for (int input = 1; input < e.input_count(); ++input) sum = e.op("Add", {sum, wide.input(input)});
    wide.set_output(0, averages_ ? e.op("Div", {sum, e.scalar(wide.type(), e.input_count())}) : sum);
  }

  bool averages_;
};

}  // namespace

void add_sum(Registry& registry) {
  registry.add<Sum, false>("Sum", {.inputs = {1, Arity::kMany}});
  registry.add<Sum, true>("Mean", {.inputs = {1, Arity::kMany}});
}

}  // namespace tenon::core
