#pragma once

#include <cstdint>

namespace tenon {

/// How far the float32 operands of matrix products and convolutions may be rounded. Sums and tensors stay
/// float32.
enum class Precision : std::uint8_t {
  kFloat32,
  kTf32,      ///< On a GPU, to 11 significant bits.
  kFloat16,   ///< The same, and to magnitudes up to 65,504.
  kBfloat16,  ///< To 8 significant bits, on a CPU with AVX-512 BF16. A GPU takes it as kTf32.
};

}  // namespace tenon
