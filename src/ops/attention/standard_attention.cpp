#include <cmath>

#include "graph/registry.h"
#include "ops/attention/attend.h"
#include "ops/common/map_elements.h"
#include "ops/common/slices.h"

namespace tenon::core {
namespace {

using kernels::VisibleKeys;

class Attention final : public Operator {
 public:
  explicit Attention(NodeSpec& spec)
      : query_heads_(read_head_count(spec, "q_num_heads", 0)),
        key_heads_(read_head_count(spec, "kv_num_heads", 0)),
        scale_(spec.number("scale", 0)),
        softcap_(spec.number("softcap", 0)),
        keys_before_(read_window(spec, "left_window_size")),
        keys_after_(read_window(spec, "right_window_size")) {
    if (spec.flag("is_causal", false)) keys_after_ = 0;
    const int64_t mode = spec.integer("qk_matmul_output_mode", 0);
    require(mode >= 0 && mode <= 3, "qk_matmul_output_mode must be from 0 to 3, got {}", mode);
    stage_ = static_cast<ScoreStage>(mode);
    spec.ignore("softmax_precision");  // it is float32, or float64 for inputs of that type
  }

  void infer(ShapeContext& context) const override {
    const ElementType type = context.common_type({kQuery, kKey, kPastKey}, kFloatTypes);
    for (const int output : {kY, kPresentKey, kScores}) context.set_type(output, type);
    context.set_type(kPresentValue, context.common_type({kValue, kPastValue}, kFloatTypes));
    require(context.has_input(kPastKey) == context.has_input(kPastValue),
            "past keys and values must be given together");
    const Dims query = heads_shape(context, kQuery, query_heads_);
    const Dims key = cache_shape(context, kPastKey, heads_shape(context, kKey, key_heads_));
    const Dims value = cache_shape(context, kPastValue, heads_shape(context, kValue, key_heads_));
    const Dims y = attention_shape(query, key, value);
    context.set_shape(kY, context.shape(kQuery).size() == 3 ? joined_heads(y) : y);
    context.set_shape(kPresentKey, key);
    context.set_shape(kPresentValue, value);
    context.set_shape(kScores, resized(y, 3, key[2]));
    if (context.has_input(kLengths)) {
      context.type(kLengths, {kInt64});
      context.require_shape(kLengths, {y[0]});
    }
    if (!context.has_input(kMask)) return;
    context.type(kMask, kNumericTypes | TypeSet{kBool});
    const Dims mask = context.shape(kMask);
    const bool is_short = !mask.empty() && mask.back().value() < key[2].value();
    require_broadcasts_to(mask, resized(y, 3, is_short ? mask.back() : key[2]), "the mask");
  }

  void run(RunContext& context) const override {
    AttentionProblem problem{
        .query = Heads::of(context.input(kQuery), query_heads_),
        .key = extend_cache(context, kPastKey, Heads::of(context.input(kKey), key_heads_), kPresentKey),
        .value =
            extend_cache(context, kPastValue, Heads::of(context.input(kValue), key_heads_), kPresentValue),
        .scale = scale_,
        .softcap = softcap_,
        .scores_output = kScores,
        .scores_stage = stage_};
    if (context.has_input(kMask)) problem.bias = as_bias(context, context.input(kMask));
    const std::span<VisibleKeys> visible = context.scratch<VisibleKeys>(problem.query.batch());
    for (int64_t item = 0; item < problem.query.batch(); ++item) {
      const int64_t keys =
          context.has_input(kLengths) ? context.input(kLengths).data<int64_t>()[item] : problem.key.tokens();
      require(keys >= 0 && keys <= problem.key.tokens(), "length {} is out of range for {} keys", keys,
              problem.key.tokens());
      const int64_t first = context.has_input(kPastKey)   ? context.input(kPastKey).dim(2)
                            : context.has_input(kLengths) ? keys - problem.query.tokens()
                                                          : 0;
      visible[item] = {first - keys_before_, first + keys_after_ + 1, keys};
    }
    problem.visible = visible;
    attend(context, problem);
  }

 private:
  enum Input : uint8_t { kQuery, kKey, kValue, kMask, kPastKey, kPastValue, kLengths };
  enum Output : uint8_t { kY, kPresentKey, kPresentValue, kScores };

  static int64_t read_window(NodeSpec& spec, std::string_view name) {
    const int64_t size = spec.integer(name, -1);
    require(size >= -1, "{} must be -1 or more, got {}", name, size);
    return size < 0 ? VisibleKeys::kFar : std::min(size, VisibleKeys::kFar);
  }

  static Tensor as_bias(RunContext& context, const Tensor& mask) {
    if (mask.type() != kBool) return mask;
    Tensor bias = context.temporary(kFloat32, mask.shape());
    map_elements<float, bool>(context.parallel(), {&mask}, bias, 0.3,
                              [](bool is_seen) { return is_seen ? 0 : -INFINITY; });
    return bias;
  }

  int64_t query_heads_;
  int64_t key_heads_;
  float scale_;
  float softcap_;
  int64_t keys_before_;
  int64_t keys_after_;
  ScoreStage stage_;
};

}  // namespace

void add_standard_attention(Registry& registry) {
  registry.add<Attention>("Attention", {.since = 23, .inputs = {3, 7}, .outputs = {1, 4}});
}

}  // namespace tenon::core
