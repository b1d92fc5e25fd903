#include "ops/attention/padding_mask.h"

#include "ops/common/map_elements.h"
#include "ops/common/slices.h"
#include "ops/common/tensors.h"
#include "ops/elementwise/arithmetic.h"

namespace tenon::core {

MaskedAttention::MaskedAttention(NodeSpec& spec, int mask_input, int bias_input)
    : heads_(read_head_count(spec, "num_heads")),
      scale_(spec.number("scale", 0)),
      masked_score_(spec.number("mask_filter_value", -10000)),
      is_causal_(spec.flag("unidirectional", false)),
      mask_input_(mask_input),
      bias_input_(bias_input) {}

void MaskedAttention::check(const ShapeContext& context, const Dims& scores) const {
  if (context.has_input(bias_input_)) {
    context.common_type({0, bias_input_});
    context.require_shape(bias_input_, {Dim::unknown(), Dim::unknown(), scores[2], scores[3]});
    require_broadcasts_to(context.shape(bias_input_), scores, "the attention bias");
  }
  if (!context.has_input(mask_input_)) return;
  context.type(mask_input_, {kInt32});
  const Dims mask = context.shape(mask_input_);
  const bool fits = mask.size() == 1 ? mask[0].may_be(scores[0]) || mask[0].may_be(scores[0] * 2)
                                     : may_match(mask, {scores[0], scores[3]}) ||
                                           may_match(mask, {scores[0], scores[2], scores[3]});
  require(fits, "a mask of shape {} does not fit scores of shape {}", mask, scores);
}

Tensor MaskedAttention::mask_as_bias(RunContext& context, int64_t batch, int64_t keys) const {
  const Tensor& mask = context.input(mask_input_);
  if (mask.rank() > 1) {
    Tensor bias = context.temporary(kFloat32, mask.shape());
    map_elements<float, int32_t>(context.parallel(), {&mask}, bias, 0.3,
                                 [&](int32_t is_seen) { return is_seen > 0 ? 0 : masked_score_; });
    return bias.view({batch, 1, mask.rank() == 3 ? mask.dim(1) : 1, keys});
  }
  // Each item's end, and then perhaps each item's start.
  Tensor bias = context.temporary(kFloat32, {batch, 1, 1, keys});
  for (int64_t item = 0; item < batch; ++item) {
    const int64_t begin = mask.size() > batch ? mask.data<int32_t>()[batch + item] : 0;
    for (int64_t key = 0; key < keys; ++key)
      bias.data<float>()[item * keys + key] =
          key >= begin && key < mask.data<int32_t>()[item] ? 0 : masked_score_;
  }
  return bias;
}

void MaskedAttention::attend(RunContext& context, AttentionProblem problem) const {
  problem.scale = scale_;
  const kernels::VisibleKeys causal{.end = problem.key.tokens() - problem.query.tokens() + 1};
  if (is_causal_) problem.visible = {&causal, 1};
  if (context.has_input(mask_input_))
    problem.bias = mask_as_bias(context, problem.query.batch(), problem.key.tokens());
  if (context.has_input(bias_input_)) {
    const Tensor given = widened(context, context.input(bias_input_));
    Tensor sum = given;
    if (problem.bias) {
      sum = context.temporary(kFloat32,
                              to_shape(broadcast(to_dims(given.shape()), to_dims(problem.bias->shape()))));
      apply_arithmetic(context.parallel(), kernels::Binary::kAdd, given, *problem.bias, sum);
    }
    problem.bias = sum;
  }
  core::attend(context, problem);
}

}  // namespace tenon::core
