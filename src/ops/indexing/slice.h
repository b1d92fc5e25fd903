#pragma once

#include "graph/operator.h"
#include "ops/common/axes.h"

namespace tenon::core {

class Slice final : public Operator {
 public:
  /// What is taken of one axis.
  struct Cut {
    int64_t first = 0;
    int64_t step = 1;
    Dim count;
  };

  /// Where the output's elements are in the input.
  struct Selection {
    int64_t offset = 0;
    Shape strides;
  };

  explicit Slice(NodeSpec& spec);

  Selection select(const ShapeContext& context) const;

  void infer(ShapeContext& context) const override;
  void run(RunContext& context) const override;
  void gradient(Backward& b) const override;

 private:
  AxisVector<Cut> plan(const ShapeContext& context) const;

  AxisList starts_;
  AxisList ends_;
  AxisList axes_;
};

}  // namespace tenon::core
