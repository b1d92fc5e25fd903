// Elementary functions of a vector, compiled once for each instruction set. All pass NaN on. The polynomials
// are minimax fits, highest power first, and tests/kernels holds each function to its stated error.

#if defined(TENON_KERNELS_MATH_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TENON_KERNELS_MATH_INL_H
#undef TENON_KERNELS_MATH_INL_H
#else
#define TENON_KERNELS_MATH_INL_H
#endif

#include "kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tenon::kernels::HWY_NAMESPACE {

template <typename... Coefficients>
HWY_INLINE Vec polynomial(Vec x, float highest, Coefficients... rest) {
  Vec sum = splat(highest);
  ((sum = hn::MulAdd(sum, x, splat(rest))), ...);
  return sum;
}

// A NaN stays. On x86, Min and Max give their second operand unless the first wins, which does that in one
// step.
#if HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_AVX2
HWY_INLINE Vec at_least(Vec x, float low) { return hn::Max(splat(low), x); }
HWY_INLINE Vec at_most(Vec x, float high) { return hn::Min(splat(high), x); }
#else
HWY_INLINE Vec at_least(Vec x, float low) { return hn::IfThenElse(x < splat(low), splat(low), x); }
HWY_INLINE Vec at_most(Vec x, float high) { return hn::IfThenElse(x > splat(high), splat(high), x); }
#endif

/// Adding this rounds a float to an integer, which then sits in the low bits of the sum.
inline constexpr float kRoundingShift = 0x1.8p23F;

/// 2^n, given n + kRoundingShift, for n from -126 to 127.
HWY_INLINE Vec power_of_two(Vec shifted) {
  const hn::RebindToUnsigned<decltype(kFloats)> words;
  return hn::BitCast(kFloats, hn::ShiftLeft<23>(hn::BitCast(words, shifted) + hn::Set(words, 127)));
}

/// Splits e^x into the result, which is near 1, times 2^n. `shifted` gets n + kRoundingShift.
HWY_INLINE Vec exp_fraction(Vec x, Vec& shifted) {
  // ln 2 in two parts, the first so short that its product with n is exact.
  constexpr float kLn2High = 0.693359375F;
  constexpr float kLn2Low = -2.12194440e-4F;
  shifted = hn::MulAdd(x, splat(1.44269504F), splat(kRoundingShift));
  const Vec n = shifted - splat(kRoundingShift);
  const Vec r = hn::NegMulAdd(n, splat(kLn2Low), hn::NegMulAdd(n, splat(kLn2High), x));
  return polynomial(r, 0.00138161785F, 0.00836895313F, 0.0416683853F, 0.166665182F, 0.49999994F, 1.0F, 1.0F);
}

/// e^x for x <= 0, with 0 in place of results too small to be normal.
HWY_INLINE Vec exp_of_negative(Vec x) {
  Vec shifted;
  const Vec fraction = exp_fraction(x, shifted);
  return hn::IfThenZeroElse(x < splat(-87.3F), fraction * power_of_two(shifted));
}

HWY_INLINE Vec exp(Vec x) {
  Vec shifted;
  const Vec fraction = exp_fraction(at_most(at_least(x, -104.0F), 89.0F), shifted);
  // Two factors reach infinity and the subnormals, which one power of two can't.
  const Vec half = hn::MulAdd(shifted - splat(kRoundingShift), splat(0.5F), splat(kRoundingShift));
  return fraction * power_of_two(half) * power_of_two(shifted - half + splat(kRoundingShift));
}

/// The chance that a standard normal variable exceeds t >= 0, to about 1e-7, and 0 beyond 6.5.
HWY_INLINE Vec normal_tail(Vec t) {
  const Vec log2 =
      polynomial(t, 1.15983816e-07F, -3.08921017e-06F, 3.19949104e-05F, -0.000135156413F, -0.000274624937F,
                 0.00724488497F, -0.0526140258F, -0.459174395F, -1.15110826F, -1.0F);
  const Vec shifted = log2 + splat(kRoundingShift);
  const Vec r = log2 - (shifted - splat(kRoundingShift));
  const Vec fraction =
      polynomial(r, 0.0013265172F, 0.00967152603F, 0.0555073284F, 0.240222424F, 0.693147004F, 1.0F);
  return hn::IfThenZeroElse(t > splat(6.5F), fraction * power_of_two(shifted));
}

HWY_INLINE Vec gelu(Vec x) {
  const Vec tail = normal_tail(hn::Abs(x));
  return x * hn::IfThenElse(x < splat(0), tail, splat(1) - tail);
}

HWY_INLINE Vec erf(Vec x) {
  const Vec size = hn::Abs(x);
  const Vec near = size * polynomial(x * x, 7.88912294e-05F, -0.000802084222F, 0.00518953567F, -0.0268544443F,
                                     0.112836003F, -0.37612626F, 1.12837911F);
  const Vec far = hn::NegMulAdd(splat(2), normal_tail(size * splat(1.41421356F)), splat(1));
  return hn::CopySign(hn::IfThenElse(size < splat(1), near, far), x);
}

HWY_INLINE Vec sigmoid(Vec x) {
  const Vec small = exp_of_negative(hn::Neg(hn::Abs(x)));
  return hn::IfThenElse(x < splat(0), small, splat(1)) / (splat(1) + small);
}

HWY_INLINE Vec tanh(Vec x) {
  const Vec size = hn::Abs(x);
  const Vec near = size * polynomial(x * x, -0.00566078722F, 0.0206020065F, -0.0537292287F, 0.133313283F,
                                     -0.333332777F, 1.0F);
  const Vec small = exp_of_negative(size * splat(-2));
  const Vec far = (splat(1) - small) / (splat(1) + small);
  return hn::CopySign(hn::IfThenElse(size < splat(0.625F), near, far), x);
}

inline constexpr float kGeluLinear = 1.59576912F;  // 2 * sqrt(2 / pi)
inline constexpr float kGeluCubic = kGeluLinear * 0.044715F;

/// GELU's tanh approximation, in the equal form x * sigmoid(2u).
HWY_INLINE Vec gelu_tanh(Vec x) { return x * sigmoid(x * polynomial(x * x, kGeluCubic, kGeluLinear)); }

}  // namespace tenon::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
