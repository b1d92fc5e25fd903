// Activations with a second input: a gate's linear part, a bias, or slopes.

#include "graph/backward.h"
#include "ops/common/map_elements.h"
#include "ops/common/wide_steps.h"
#include "ops/common/wrapping.h"
#include "ops/elementwise/activation.h"

namespace tenon::core {
namespace {

using Kind = kernels::Unary::Kind;

/// activation(a) * b.
class GatedUnit final : public ExpandedOperator {
 public:
  GatedUnit(NodeSpec& spec, Kind kind) : gate_(Activation(spec, kind).function()) {}

  void infer(ShapeContext& context) const override {
    context.common_type({0, 1}, kFloatTypes);
    require(may_match(context.shape(0), context.shape(1)), "the inputs must have one shape, got {} and {}",
            context.shape(0), context.shape(1));
  }

 private:
  void build(Expansion& e) const override {
    const WideSteps wide(e, 0);
    wide.set_output(0, e.op("Mul", {activate(e, gate_, wide.input(0)), wide.input(1)}));
  }

  kernels::Unary gate_;
};

/// activation(x + bias), where the bias may be absent.
class BiasedActivation final : public ExpandedOperator {
 public:
  explicit BiasedActivation(Kind kind) : kind_(kind) {}

 private:
  void build(Expansion& e) const override {
    const WideSteps wide(e, 0);
    Edge* const sum = e.input(1) == nullptr ? wide.input(0) : e.op("Add", {wide.input(0), wide.input(1)});
    wide.set_output(0, activate(e, {kind_}, sum));
  }

  Kind kind_;
};

class QuickGelu final : public ExpandedOperator {
 public:
  explicit QuickGelu(NodeSpec& spec) : function_{Kind::kSwish, spec.number("alpha", 1.702F)} {}

 private:
  void build(Expansion& e) const override { e.set_output(0, activate(e, function_, e.input(0))); }

  kernels::Unary function_;
};

class PRelu final : public Operator {
 public:
  explicit PRelu(NodeSpec& spec) : is_per_channel_(spec.opset() < 7) {}

  void infer(ShapeContext& context) const override {
    context.common_type({0, 1}, kNumericTypes);
    context.set_like(0, 0);
    require_broadcasts_to(slope_shape(context), context.shape(0), "the slope");
  }

  void run(RunContext& context) const override {
    const Tensor& x = context.input(0);
    const Tensor slope = context.input(1).view(to_shape(slope_shape(context.shapes())));
    Tensor& y = context.output_in_place(0, {0});
    visit_arithmetic(x.type(), [&]<typename T>() {
      map_elements<T, T, T>(context.parallel(), {&x, &slope}, y, 0.3, [](T value, T factor) {
        const T scaled = wrapping_multiply(value, factor);
        return value >= T{0} ? value : scaled;
      });
    });
  }

  void gradient(Backward& b) const override {
    if (is_per_channel_) return;
    Edge* const is_positive = b.op("Greater", {b.input(0), b.number(0)});
    b.set(0, b.op("Where", {is_positive, b.incoming(), b.multiply(b.incoming(), b.input(1))}));
    b.set_summed(1, b.op("Where", {is_positive, b.number(0), b.multiply(b.incoming(), b.input(0))}));
  }

 private:
  Dims slope_shape(const ShapeContext& context) const {
    Dims shape = context.shape(1);
    if (is_per_channel_ && shape.size() == 1) shape.append(Dims::filled(context.shape(0).size() - 2, 1));
    return shape;
  }

  bool is_per_channel_;
};

}  // namespace

void add_gated(Registry& registry) {
  registry.add<GatedUnit, Kind::kGelu>("GeGLU", {.since = 29, .inputs = 2});
  registry.add<GatedUnit, Kind::kSwish>("SwiGLU", {.since = 28, .inputs = 2});
  registry.add<PRelu>("PRelu", {.since = 6, .inputs = 2});
  registry.add<BiasedActivation, Kind::kGelu>("Gelu", {.domain = kMicrosoftDomain});
  registry.add<BiasedActivation, Kind::kGelu>("BiasGelu", {.domain = kMicrosoftDomain, .inputs = 2});
  registry.add<BiasedActivation, Kind::kGeluTanh>("FastGelu", {.domain = kMicrosoftDomain, .inputs = {1, 2}});
  registry.add<QuickGelu>("QuickGelu", {.domain = kMicrosoftDomain});
}

}  // namespace tenon::core
