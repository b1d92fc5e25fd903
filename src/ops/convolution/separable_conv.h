#pragma once

#include <cstdint>
#include <string_view>

namespace tenon::core {

/// The inputs of SeparableConv. Its attributes are those of its depthwise convolution, and the activations of
/// the other two under these prefixes.
struct SeparableInputs {
  enum : std::uint8_t {
    kX,
    kWeights,
    kBias,
    kExpansion,
    kExpansionBias,
    kProjection,
    kProjectionBias,
    kResidual,
    kCount
  };

  static constexpr std::string_view kExpansionPrefix = "expansion_";
  static constexpr std::string_view kProjectionPrefix = "projection_";
};

}  // namespace tenon::core
