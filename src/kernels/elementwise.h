#pragma once

#include <cstdint>

namespace tenon::kernels {

/// A function of one float.
struct Unary {
  enum class Kind : std::uint8_t {
    kIdentity,
    kRelu,
    kClip,         ///< To the range from alpha to beta.
    kLeakyRelu,    ///< With slope alpha below zero.
    kHardSigmoid,  ///< alpha * x + beta, clipped to the range from 0 to 1.
    kHardSwish,    ///< x times its kHardSigmoid.
    kSwish,        ///< x * sigmoid(alpha * x).
    kSigmoid,
    kTanh,
    kGelu,
    kGeluTanh,
    kErf,
    kExp,
    kSqrt,
  };

  Kind kind = Kind::kIdentity;
  float alpha = 0;
  float beta = 0;
};

enum class Binary : std::uint8_t { kAdd, kSubtract, kMultiply, kDivide };

// The output may be the same array as an input.
void apply(const Unary& function, const float* x, float* y, std::int64_t count);
void apply(Binary function, const float* a, const float* b, float* y, std::int64_t count);

/// The same function in double precision, one element at a time.
double apply(const Unary& function, double x);

}  // namespace tenon::kernels
