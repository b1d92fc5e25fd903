#pragma once

#include "tensor/convert.h"

namespace tenon::core {

/// The layout of a floating-point type of 16 bits or fewer: a sign, an exponent and a fraction.
struct SmallFloat {
  /// What the format keeps its last codes for.
  enum class Specials : uint8_t {
    kInfinityAndNan,     ///< The top exponent, as in IEEE 754.
    kNanAtTop,           ///< All ones is NaN.
    kNanAtNegativeZero,  ///< There is no negative zero; its code is NaN.
    kNone,
  };

  /// For any float type but float32, float64 and float8e8m0.
  static SmallFloat of(ElementType type);

  float decode(uint32_t code) const;

  /// Rounds to nearest, ties to even, in one step from the double.
  uint32_t encode(double value, bool saturate) const;

  int exponent_bits;
  int fraction_bits;
  int bias;
  Specials specials;

 private:
  uint32_t sign_bit() const { return 1U << (exponent_bits + fraction_bits); }
  uint32_t largest_finite() const;
};

// float8e8m0 is an unsigned power of two, with no zero.
float decode_power_of_two(uint8_t code);
uint8_t encode_power_of_two(double value, ConvertOptions options);

}  // namespace tenon::core
