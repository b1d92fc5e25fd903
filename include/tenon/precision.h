#pragma once

#include <cstdint>

namespace tenon {

/// How far a GPU may round the float32 operands of matrix products and convolutions. Sums and tensors stay
/// float32, and the CPU never rounds.
enum class Precision : std::uint8_t {
  kFloat32,
  kTf32,     ///< To 11 significant bits.
  kFloat16,  ///< The same, and to magnitudes up to 65,504.
};

}  // namespace tenon
