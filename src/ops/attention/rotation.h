#pragma once

#include "ops/attention/heads.h"

namespace tenon::core {

/// Rotary position embedding: turns pairs of each head's first elements by angles that depend on the token.
struct Rotation {
  /// Writes the turned heads to `target`. Both are float32. Throws if a position is beyond the tables.
  void apply(RunContext& context, const Heads& source, Heads& target) const;

  /// [positions, pairs], of any float type.
  Tensor cosines;
  Tensor sines;
  std::span<const int64_t> positions;  ///< For each item and token.
  int64_t pairs;
  bool is_interleaved;  ///< Whether a pair is two neighbours, rather than one element from each half.
};

}  // namespace tenon::core
