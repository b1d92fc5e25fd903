#include "ops/common/wide_steps.h"
#include "ops/elementwise/activation.h"
#include "ops/linalg/matmul.h"

namespace tenon::core {
namespace {

/// alpha A B + beta C. In float32 it becomes a Linear, which absorbs a C that is a bias.
class Gemm final : public ExpandedOperator {
 public:
  Gemm(NodeSpec& spec, bool is_fused)
      : alpha_(spec.number("alpha", 1)),
        beta_(spec.number("beta", 1)),
        transposes_a_(spec.flag("transA", false)),
        transposes_b_(spec.flag("transB", false)) {
    if (!is_fused) {
      if (spec.opset() < 7) spec.ignore("broadcast");
      return;
    }
    activation_ = named_activation(spec.get<std::string>("activation"), spec.number("activation_alpha", 0),
                                   spec.number("activation_beta", 0));
    spec.ignore("activation_gamma");
  }

  void infer(ShapeContext& context) const override {
    context.common_type({}, kNumericTypes);
    Dims a = context.shape(0);
    Dims b = context.shape(1, 2);
    if (transposes_a_ && a.size() > 1) std::swap(a[a.size() - 2], a.back());
    if (transposes_b_) std::swap(b[0], b[1]);
    const Dims shape = matmul_shape(a, b);
    if (context.has_input(2)) require_broadcasts_to(context.shape(2), shape, "C");
  }

 private:
  void build(Expansion& e) const override {
    const WideSteps wide(e, 0, kNumericTypes);
    const bool is_exact = kFloatTypes.contains(wide.type()) || (alpha_ == 1 && beta_ == 1);
    const ElementType sum_type = is_exact ? wide.type() : kFloat64;
    const auto scaled = [&](Edge* edge, float factor) {
      edge = cast(e, edge, sum_type);
      return factor == 1 ? edge : e.op("Mul", {edge, e.scalar(sum_type, factor)});
    };
    const auto operand = [&](int input, bool transposes) {
      if (!transposes || e.input(input)->rank() == 1) return wide.input(input);
      return e.op("Einsum", {wide.input(input)}, {{"equation", "...ij->...ji"}});
    };
    Edge* const a = operand(0, transposes_a_);
    Edge* y = wide.type() == kFloat32 ? e.node(kTenonDomain, "Linear", {a, wide.input(1)},
                                               {{"transposed", int64_t{transposes_b_}}})[0]
                                      : e.op("MatMul", {a, operand(1, transposes_b_)});
    y = scaled(y, alpha_);
    if (e.input(2) != nullptr && beta_ != 0) y = e.op("Add", {y, scaled(e.input(2), beta_)});
    wide.set_output(0, activate(e, activation_, y));
  }

  float alpha_;
  float beta_;
  bool transposes_a_;
  bool transposes_b_;
  kernels::Unary activation_;
};

}  // namespace

void add_gemm(Registry& registry) {
  registry.add<Gemm, false>("Gemm", {.since = 6, .inputs = {2, 3}});
  registry.add<Gemm, true>("FusedGemm", {.domain = kMicrosoftDomain, .inputs = {2, 3}});
}

}  // namespace tenon::core
