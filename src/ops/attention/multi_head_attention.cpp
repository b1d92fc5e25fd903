#include "graph/registry.h"
#include "ops/attention/padding_mask.h"
#include "ops/common/slices.h"
#include "ops/common/tensors.h"
#include "ops/elementwise/arithmetic.h"

namespace tenon::core {
namespace {

class MultiHeadAttention final : public Operator {
 public:
  explicit MultiHeadAttention(NodeSpec& spec) : options_(spec, kMask, kAttentionBias) {}

  void infer(ShapeContext& context) const override {
    if (context.has_input(kPastLength) || !context.has_input(kValue))
      fail(ErrorCode::kUnsupported,
           "packed keys or values, and caches that share a buffer, are not supported");
    const ElementType type = context.common_type({kQuery, kKey, kValue, kBias, kPastKey, kPastValue},
                                                 {kFloat32, kFloat16, kBfloat16});
    for (int output = 0; output < context.output_count(); ++output) context.set_type(output, type);
    context.shape(kQuery, 3);
    const Dims query = heads_shape(context, kQuery, options_.heads());
    const Dims key = cache_shape(context, kPastKey, heads_shape(context, kKey, options_.heads()));
    const Dims value = cache_shape(context, kPastValue, heads_shape(context, kValue, options_.heads()));
    const Dims y = attention_shape(query, key, value);
    context.set_shape(kY, joined_heads(y));
    context.set_shape(kPresentKey, key);
    context.set_shape(kPresentValue, value);
    context.set_shape(kScores, resized(y, 3, key[2]));
    if (context.has_input(kBias))
      context.require_shape(kBias, {(query[3] + key[3] + value[3]) * options_.heads()});
    options_.check(context, resized(y, 3, key[2]));
  }

  void run(RunContext& context) const override {
    options_.attend(context,
                    {.query = projected(context, kQuery),
                     .key = extend_cache(context, kPastKey, projected(context, kKey), kPresentKey),
                     .value = extend_cache(context, kPastValue, projected(context, kValue), kPresentValue),
                     .scores_output = kScores,
                     .scores_stage = ScoreStage::kMasked});
  }

 private:
  enum Input : uint8_t {
    kQuery,
    kKey,
    kValue,
    kBias,
    kMask,
    kAttentionBias,
    kPastKey,
    kPastValue,
    kPastLength
  };
  enum Output : uint8_t { kY, kPresentKey, kPresentValue, kScores };

  /// Keys and values that are split into heads come from a cache, and have their bias already.
  Heads projected(RunContext& context, int input) const {
    const Tensor& x = context.input(input);
    if (!context.has_input(kBias) || x.rank() == 4) return Heads::of(x, options_.heads());
    Tensor sum = context.temporary(x.type(), x.shape());
    apply_arithmetic(context.parallel(), kernels::Binary::kAdd, x,
                     sliced(context, context.input(kBias), 0, input * context.input(kQuery).dim(2), x.dim(2)),
                     sum);
    return Heads::of(sum, options_.heads());
  }

  MaskedAttention options_;
};

}  // namespace

void add_multi_head_attention(Registry& registry) {
  registry.add<MultiHeadAttention>("MultiHeadAttention",
                                   {.domain = kMicrosoftDomain, .inputs = {1, 10}, .outputs = {1, 4}});
}

}  // namespace tenon::core
