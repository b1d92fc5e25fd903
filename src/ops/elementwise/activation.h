#pragma once

#include "graph/builder.h"
#include "kernels/elementwise.h"

namespace tenon::core {

/// An operator that is one of the SIMD functions of a float, and so can be fused into a matrix product.
class Activation final : public Operator {
 public:
  /// Reads the attributes that a function of this kind has.
  Activation(NodeSpec& spec, kernels::Unary::Kind kind);
  /// Reads those of a fused activation.
  explicit Activation(NodeSpec& spec);

  const kernels::Unary& function() const { return function_; }

  void infer(ShapeContext& context) const override;
  void run(RunContext& context) const override;
  void gradient(Backward& b) const override;

 private:
  kernels::Unary function_;
};

/// Fills `y`, which has the shape and type of `x` and may share its buffer.
void apply_activation(const Parallel& parallel, const kernels::Unary& function, const Tensor& x, Tensor& y);

/// A node that applies the function, unless that is the identity.
Edge* activate(Builder& builder, const kernels::Unary& function, Edge* x);

/// The gradient before a function that gave the node's output. `known` is as kernels::apply_slope wants it.
Edge* activation_gradient(Backward& b, const kernels::Unary& function, Edge* known);

/// The activation that ONNX Runtime's fused operators name, or none for an empty name.
kernels::Unary named_activation(std::string_view op_type, float alpha, float beta);

// How Tenon's fused operators carry an activation in their attributes. One with several gives each a prefix.
kernels::Unary read_fused_activation(NodeSpec& spec, std::string_view prefix = "");
void write_fused_activation(const kernels::Unary& function, Attributes& attributes,
                            std::string_view prefix = "");

}  // namespace tenon::core
