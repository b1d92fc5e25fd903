#pragma once

#include "graph/node_spec.h"
#include "ops/attention/attend.h"

namespace tenon::core {

/// The options, key masks and attention biases of ONNX Runtime's Attention and MultiHeadAttention.
class MaskedAttention {
 public:
  MaskedAttention(NodeSpec& spec, int mask_input, int bias_input);

  int64_t heads() const { return heads_; }

  /// Throws unless the mask and the bias fit scores of this shape.
  void check(const ShapeContext& context, const Dims& scores) const;

  /// Adds the options, the mask and the bias to the problem, and solves it.
  void attend(RunContext& context, AttentionProblem problem) const;

 private:
  Tensor mask_as_bias(RunContext& context, int64_t batch, int64_t keys) const;

  int64_t heads_;
  float scale_;
  float masked_score_;
  bool is_causal_;
  int mask_input_;
  int bias_input_;
};

}  // namespace tenon::core
