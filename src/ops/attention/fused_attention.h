#pragma once

#include <array>

#include "graph/operator.h"
#include "kernels/attention.h"

namespace tenon::core {

/// softmax(scale * Q K^T + mask) V in float32, over operands of rank 3 or 4 whose leading axes broadcast.
/// Each operand is read, and the output written, through an order of axes, which stands in for a Transpose.
/// Seen through their orders, Q is [..., queries, size], K is [..., keys, size] and V is [..., keys, value
/// size].
class FusedAttention final : public Operator {
 public:
  enum Operand : uint8_t { kQuery, kKey, kValue, kMask, kOutput };

  struct Layout {
    kernels::AttentionSizes sizes;
    int64_t heads_per_item = 0;
    /// For each operand, those of [item, head, row, column].
    std::array<std::array<int64_t, 4>, kOutput + 1> strides{};
  };

  explicit FusedAttention(NodeSpec& spec);

  Layout layout(const RunContext& context) const;

  void infer(ShapeContext& context) const override;
  void run(RunContext& context) const override;

 private:
  Dims logical_shape(const ShapeContext& context, int input) const;
  Dims logical_output(const ShapeContext& context) const;

  float scale_;
  bool zeroes_nan_rows_;
  std::array<Shape, 3> orders_;
  Shape output_order_;
  int rank_;
};

}  // namespace tenon::core
