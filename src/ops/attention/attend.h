#pragma once

#include "kernels/attention.h"
#include "ops/attention/heads.h"

namespace tenon::core {

/// What an operator may want to see of the scores, in the order in which they are made.
enum class ScoreStage : uint8_t { kScaled, kCapped, kMasked, kProbabilities };

/// What all the attention operators come down to. Consecutive query heads share a head of keys and values. A
/// query that sees no key gives zeros.
struct AttentionProblem {
  Heads query;
  Heads key;
  Heads value;
  float scale = 0;  ///< 0 for 1 / sqrt(size).
  float softcap = 0;
  /// Added to the scores. It broadcasts to [batch, heads, queries, n], and keys from n on are hidden.
  std::optional<Tensor> bias;
  std::span<const kernels::VisibleKeys> visible;  ///< For each item, for all of them, or empty.
  std::span<const float> sinks;                   ///< For each query head, or empty.
  int scores_output = -1;  ///< An output of the node, to get [batch, heads, queries, keys].
  ScoreStage scores_stage = ScoreStage::kScaled;
};

/// Fills output 0, which is [batch, heads, queries, size] or [batch, queries, heads * size].
void attend(RunContext& context, const AttentionProblem& problem);

/// Throws unless shapes from heads_shape suit each other. Returns the output's, in the same form.
Dims attention_shape(const Dims& query, const Dims& key, const Dims& value);

/// [batch, heads, tokens, size] as [batch, tokens, heads * size].
inline Dims joined_heads(const Dims& shape) { return {shape[0], shape[2], shape[1] * shape[3]}; }

/// The shape of a cache with the new tokens added. Throws unless input `past` is absent or fits them.
Dims cache_shape(const ShapeContext& context, int past, const Dims& fresh);

}  // namespace tenon::core
