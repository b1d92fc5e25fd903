#pragma once

#include "graph/operator.h"
#include "kernels/elementwise.h"
#include "ops/convolution/window.h"

namespace tenon::core {

/// activation(convolution + bias + residual). The standard's Conv has neither of the last two steps.
class Conv final : public Operator {
 public:
  enum Input : uint8_t { kX, kWeights, kBias, kResidual };

  /// Where the attributes name an activation: nowhere, as ONNX Runtime has it, or as Tenon has it.
  enum class Dialect : uint8_t { kStandard, kMicrosoft, kTenon };

  Conv(NodeSpec& spec, Dialect dialect);

  const Window& window() const { return window_; }
  int64_t groups() const { return groups_; }
  const kernels::Unary& activation() const { return activation_; }
  /// The shape of the convolution, which a residual may broadcast further.
  Dims own_shape(const ShapeContext& context) const;

  void infer(ShapeContext& context) const override;
  void run(RunContext& context) const override;

  void gradient(Backward& b) const override;
  void run_gradient(RunContext& context) const override;

 private:
  void convolve_floats(RunContext& context, const float* residual, const kernels::Unary& activation,
                       Tensor& y) const;
  void convolve_doubles(RunContext& context, Tensor& y) const;

  Window window_;
  int64_t groups_;
  kernels::Unary activation_;
};

/// Adds the node's input `bias`, if it has one, to each channel of `y`.
void add_channel_bias(RunContext& context, int bias, Tensor& y);

}  // namespace tenon::core
