#include "tensor/small_float.h"

#include <algorithm>
#include <bit>

namespace tenon::core {
namespace {

constexpr float kNan = std::numeric_limits<float>::quiet_NaN();
constexpr int kDoubleBias = 1023;
constexpr int kDoubleFractionBits = 52;

double power_of_two(int exponent) {
  return std::bit_cast<double>(static_cast<uint64_t>(exponent + kDoubleBias) << kDoubleFractionBits);
}

/// floor(log2(magnitude)) for a normal double.
int exponent_of(double magnitude) {
  return static_cast<int>(std::bit_cast<uint64_t>(magnitude) >> kDoubleFractionBits) - kDoubleBias;
}

}  // namespace

SmallFloat SmallFloat::of(ElementType type) {
  switch (type) {
    case kFloat16: return {5, 10, 15, Specials::kInfinityAndNan};
    case kBfloat16: return {8, 7, 127, Specials::kInfinityAndNan};
    case kFloat8E4M3Fn: return {4, 3, 7, Specials::kNanAtTop};
    case kFloat8E4M3Fnuz: return {4, 3, 8, Specials::kNanAtNegativeZero};
    case kFloat8E5M2: return {5, 2, 15, Specials::kInfinityAndNan};
    case kFloat8E5M2Fnuz: return {5, 2, 16, Specials::kNanAtNegativeZero};
    case kFloat6E2M3: return {2, 3, 1, Specials::kNone};
    case kFloat6E3M2: return {3, 2, 3, Specials::kNone};
    case kFloat4E2M1: return {2, 1, 1, Specials::kNone};
    default: fail_unsupported_type(type);
  }
}

uint32_t SmallFloat::largest_finite() const {
  const uint32_t all_ones = sign_bit() - 1;
  if (specials == Specials::kInfinityAndNan) return all_ones - (1U << fraction_bits);
  return specials == Specials::kNanAtTop ? all_ones - 1 : all_ones;
}

float SmallFloat::decode(uint32_t code) const {
  if (specials == Specials::kNanAtNegativeZero && code == sign_bit()) return kNan;
  const uint32_t magnitude = code & (sign_bit() - 1);
  const float sign = (code & sign_bit()) != 0 ? -1.0F : 1.0F;
  if (magnitude > largest_finite()) {
    const bool is_infinite = specials == Specials::kInfinityAndNan && magnitude == largest_finite() + 1;
    return std::copysign(is_infinite ? std::numeric_limits<float>::infinity() : kNan, sign);
  }
  // A subnormal has the spacing of the first exponent, and no implied leading one.
  const int exponent = std::max(static_cast<int>(magnitude >> fraction_bits), 1);
  const uint32_t steps = magnitude - (static_cast<uint32_t>(exponent - 1) << fraction_bits);
  return sign * static_cast<float>(steps * power_of_two(exponent - bias - fraction_bits));
}

uint32_t SmallFloat::encode(double value, bool saturate) const {
  const uint32_t sign = std::signbit(value) ? sign_bit() : 0;
  const bool has_one_zero = specials == Specials::kNanAtNegativeZero;
  if (std::isnan(value)) {
    if (specials == Specials::kNone) return sign ^ sign_bit();
    if (specials != Specials::kInfinityAndNan) return has_one_zero ? sign_bit() : sign | (sign_bit() - 1);
    return sign | (largest_finite() + 1) | (1U << (fraction_bits - 1));
  }
  // Codes count steps of the exponent's spacing, so a fraction that rounds up carries into the exponent.
  constexpr double kBeyondEveryFormat = 0x1p200;
  constexpr double kRoundsToInteger = 0x1p52;
  const double magnitude = std::min(std::abs(value), kBeyondEveryFormat);
  const int exponent = std::max(exponent_of(magnitude), 1 - bias);
  const double steps =
      (magnitude * power_of_two(fraction_bits - exponent) + kRoundsToInteger) - kRoundsToInteger;
  const uint32_t code =
      (static_cast<uint32_t>(exponent + bias - 1) << fraction_bits) + static_cast<uint32_t>(steps);
  if (code <= largest_finite()) return has_one_zero && code == 0 ? 0 : sign | code;
  if (saturate || specials == Specials::kNone) return sign | largest_finite();
  return has_one_zero ? sign_bit() : sign | (largest_finite() + 1);
}

float decode_power_of_two(uint8_t code) {
  return code == 0xFF ? kNan : static_cast<float>(power_of_two(code - 127));
}

uint8_t encode_power_of_two(double value, ConvertOptions options) {
  constexpr int kBias = 127;
  constexpr uint8_t kNanCode = 0xFF;
  if (std::isnan(value)) return kNanCode;
  const double magnitude = std::abs(value);
  if (magnitude < power_of_two(-kBias)) return options.saturate ? 0 : kNanCode;
  if (magnitude > power_of_two(kBias)) return options.saturate ? kNanCode - 1 : kNanCode;
  const int exponent = exponent_of(magnitude);
  const double fraction = magnitude * power_of_two(-exponent);
  using enum ConvertOptions::Rounding;
  const auto rounding = options.power_of_two_rounding;
  const bool goes_up = (rounding == kUp && fraction > 1) || (rounding == kNearest && fraction >= 1.5);
  return static_cast<uint8_t>(exponent + kBias + (goes_up ? 1 : 0));
}

}  // namespace tenon::core
