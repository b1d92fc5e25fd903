#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>

#include "base/error.h"

namespace tenon::core {

// Every layer counts elements in int64_t and bytes in size_t.
using std::int32_t;
using std::int64_t;
using std::size_t;
using std::uint32_t;
using std::uint64_t;
using std::uint8_t;

template <std::integral T>
T checked_add(T a, T b) {
  T sum{};
  require(!__builtin_add_overflow(a, b, &sum), "size {} + {} is too large", a, b);
  return sum;
}

template <std::integral T>
T checked_subtract(T a, T b) {
  T difference{};
  require(!__builtin_sub_overflow(a, b, &difference), "size {} - {} is too large", a, b);
  return difference;
}

template <std::integral T>
T checked_multiply(T a, T b) {
  T product{};
  require(!__builtin_mul_overflow(a, b, &product), "size {} x {} is too large", a, b);
  return product;
}

/// For a >= 0 and b > 0.
template <std::integral T>
constexpr T divide_up(T a, std::type_identity_t<T> b) {
  return a / b + (a % b != 0 ? 1 : 0);
}

template <std::integral T>
constexpr T round_up(T value, std::type_identity_t<T> multiple) {
  return divide_up(value, multiple) * multiple;
}

}  // namespace tenon::core
