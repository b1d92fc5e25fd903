#include "ops/random/random_source.h"

#include <bit>
#include <cmath>
#include <numbers>
#include <random>

namespace tenon::core {
namespace {

uint64_t read_seed(NodeSpec& spec, bool is_integer) {
  if (is_integer) {
    if (const auto* const seed = spec.find<int64_t>("seed")) return *seed;
  } else if (const auto* const seed = spec.find<float>("seed")) {
    return std::bit_cast<uint32_t>(*seed);
  }
  std::random_device entropy;
  return std::uniform_int_distribution<uint64_t>()(entropy);
}

}  // namespace

// The Box-Muller transform.
double RandomStream::normal(uint64_t index) const {
  return std::sqrt(-2 * std::log(1 - uniform(2 * index))) *
         std::cos(2 * std::numbers::pi * uniform(2 * index + 1));
}

RandomSource::RandomSource(NodeSpec& spec, bool has_integer_seed)
    : keys_(read_seed(spec, has_integer_seed)) {}

}  // namespace tenon::core
