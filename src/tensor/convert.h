#pragma once

#include <cmath>
#include <concepts>
#include <limits>

#include "tensor/element_types.h"

namespace tenon::core {

struct ConvertOptions {
  enum class Rounding : uint8_t { kUp, kDown, kNearest };

  /// Whether an 8-bit float takes its largest value, rather than infinity or NaN, for one out of range.
  bool saturate = true;
  /// For float8e8m0 only. Every other float rounds to nearest, ties to even.
  Rounding power_of_two_rounding = Rounding::kUp;
};

/// Converts `count` elements between any two types but string, as ONNX's Cast does. The arrays must not
/// overlap. Integers wrap; a float becomes an integer as by truncate_to.
void convert(ElementType from, const void* source, ElementType to, void* target, int64_t count,
             ConvertOptions options = {});

/// Rounds towards zero. C++ and ONNX leave the rest undefined; here NaN gives 0 and a value out of range
/// gives the nearest end, on every CPU.
template <std::integral To, std::floating_point From>
To truncate_to(From value) {
  using Limits = std::numeric_limits<To>;
  if (value >= static_cast<From>(Limits::max())) return Limits::max();
  if (value <= static_cast<From>(Limits::min())) return Limits::min();
  return std::isnan(value) ? To{0} : static_cast<To>(value);
}

}  // namespace tenon::core
