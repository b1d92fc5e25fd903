#pragma once

#include "graph/operator.h"
#include "ops/common/axes.h"

namespace tenon::core {

enum class Reduction : uint8_t {
  kSum,
  kMean,
  kMax,
  kMin,
  kProduct,
  kL1,
  kL2,
  kSumOfSquares,
  kLogSum,
  kLogSumExp
};

/// Fills `y`, which has the type of `x` and an element for each place on the axes that are kept.
void reduce_into(RunContext& context, Reduction reduction, const Tensor& x, AxisSet axes, Tensor& y);

/// ReduceSum and its kin.
class Reduce final : public Operator {
 public:
  Reduce(NodeSpec& spec, Reduction reduction);

  Reduction reduction() const { return reduction_; }
  bool keeps_axes() const { return keeps_axes_; }
  AxisSet axes(const ShapeContext& context) const;

  void infer(ShapeContext& context) const override;
  void run(RunContext& context) const override;
  void gradient(Backward& b) const override;

 private:
  Reduction reduction_;
  AxisList axes_;
  bool keeps_axes_;
  bool no_axes_means_none_;
};

}  // namespace tenon::core
