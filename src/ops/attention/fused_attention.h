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

  /// Those of [item, head, row, column].
  using Strides = std::array<int64_t, 4>;

  struct Layout {
    int64_t offset(const Strides& of, int64_t head) const {
      return head / heads_per_item * of[0] + head % heads_per_item * of[1];
    }
    /// One head's part of an input, with null data if that is absent.
    kernels::MatrixView view(const RunContext& context, int input, int64_t head) const;

    kernels::AttentionSizes sizes;
    int64_t heads_per_item = 0;
    std::array<Strides, kOutput + 1> strides{};
  };

  explicit FusedAttention(NodeSpec& spec);

  Layout layout(const RunContext& context) const;

  void infer(ShapeContext& context) const override;
  void run(RunContext& context) const override;

  void gradient(Backward& b) const override;
  void run_gradient(RunContext& context) const override;

 private:
  Dims logical_shape(const ShapeContext& context, int input) const;
  Dims logical_output(const ShapeContext& context) const;
  Shape order_of(int input) const { return input == kMask ? all_axes(rank_) : orders_.at(input); }
  Strides strides_of(int input, const Shape& stored) const;

  float scale_;
  bool zeroes_nan_rows_;
  std::array<Shape, 3> orders_;
  Shape output_order_;
  int rank_;
};

}  // namespace tenon::core
