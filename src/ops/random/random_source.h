#pragma once

#include <atomic>

#include "graph/node_spec.h"
#include "graph/run_context.h"

namespace tenon::core {

/// The numbers of one run of one node. Each is a function of its index, so no thread count changes them.
class RandomStream {
 public:
  explicit RandomStream(uint64_t key) : key_(key) {}

  /// The generator is SplitMix64.
  uint64_t bits(uint64_t index) const {
    uint64_t z = key_ + (index + 1) * 0x9E3779B97F4A7C15;
    z = (z ^ z >> 30U) * 0xBF58476D1CE4E5B9;
    z = (z ^ z >> 27U) * 0x94D049BB133111EB;
    return z ^ z >> 31U;
  }

  /// From 0 up to, but not including, 1.
  double uniform(uint64_t index) const { return static_cast<double>(bits(index) >> 11U) * 0x1p-53; }
  double normal(uint64_t index) const;

 private:
  uint64_t key_;
};

/// Gives each run of a node a stream of its own. With a seed, every load of the model gives the same series.
class RandomSource {
 public:
  /// Reads the attribute "seed", which is a float or, if `has_integer_seed`, an integer.
  explicit RandomSource(NodeSpec& spec, bool has_integer_seed = false);

  RandomStream next(const RunContext& context) const {
    if (uint64_t* const key = context.random_key()) return RandomStream(*key = RandomStream(*key).bits(0));
    return RandomStream(keys_.bits(runs_.fetch_add(1, std::memory_order_relaxed)));
  }

 private:
  RandomStream keys_;
  mutable std::atomic<uint64_t> runs_{0};
};

}  // namespace tenon::core
