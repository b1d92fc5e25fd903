#pragma once

#include <cstdint>

namespace tenon::core {

/// The inputs of ChannelsLastIntegerConv. It gives the exact sums with `kBias`, times `kScale`, plus
/// `kRealBias`. With the last two inputs it quantizes that.
struct IntegerConvInputs {
  enum : std::uint8_t {
    kX,
    kWeights,
    kScale,
    kXZero,
    kWeightsZero,
    kBias,
    kRealBias,
    kYScale,
    kYZero,
    kCount
  };
};

}  // namespace tenon::core
