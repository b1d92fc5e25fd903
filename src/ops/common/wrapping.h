#pragma once

#include <concepts>
#include <type_traits>

namespace tenon::core {

/// The type in which sums and products of T wrap around. Signed overflow would be undefined.
template <typename T>
using Wrapping =
    typename std::conditional_t<std::signed_integral<T>, std::make_unsigned<T>, std::type_identity<T>>::type;

template <typename T>
T wrapping_add(T a, T b) {
  return static_cast<T>(static_cast<Wrapping<T>>(a) + static_cast<Wrapping<T>>(b));
}

template <typename T>
T wrapping_subtract(T a, T b) {
  return static_cast<T>(static_cast<Wrapping<T>>(a) - static_cast<Wrapping<T>>(b));
}

template <typename T>
T wrapping_multiply(T a, T b) {
  return static_cast<T>(static_cast<Wrapping<T>>(a) * static_cast<Wrapping<T>>(b));
}

template <typename T>
T wrapping_negate(T a) {
  return static_cast<T>(-static_cast<Wrapping<T>>(a));
}

}  // namespace tenon::core
