#pragma once

#include <cmath>

namespace tenon::core {

// NaN wins, as in NumPy.

template <typename T>
T larger(T a, T b) {
  return b > a || std::isnan(b) ? b : a;
}

template <typename T>
T smaller(T a, T b) {
  return b < a || std::isnan(b) ? b : a;
}

}  // namespace tenon::core
