// The vector type and loop helpers, compiled once for each instruction set. A kernel's file names itself in
// HWY_TARGET_INCLUDE, includes <hwy/foreach_target.h>, and then includes this.

#if defined(TENON_KERNELS_SIMD_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TENON_KERNELS_SIMD_INL_H
#undef TENON_KERNELS_SIMD_INL_H
#else
#define TENON_KERNELS_SIMD_INL_H
#endif

#include <hwy/highway.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>

#include "kernels/isa.h"

/// The copy of a per-target function that suits this process, in the order of Isa.
#define TENON_DISPATCH(function)                                                       \
  (std::array<decltype(&HWY_NAMESPACE::function), 4>{                                  \
      HWY_CHOOSE_AVX3(function), HWY_CHOOSE_AVX2(function), HWY_CHOOSE_NEON(function), \
      HWY_CHOOSE_FALLBACK(function)}[static_cast<size_t>(active_isa())])

HWY_BEFORE_NAMESPACE();
namespace tenon::kernels::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

inline constexpr hn::ScalableTag<float> kFloats;
using Vec = hn::Vec<hn::ScalableTag<float>>;

inline constexpr hn::RebindToSigned<decltype(kFloats)> kWords;
using Words = hn::Vec<hn::RebindToSigned<decltype(kFloats)>>;

/// Floats in a vector: 16, 8 or 4, and on the baseline possibly 1.
inline constexpr int64_t kLanes = hn::MaxLanes(kFloats);

HWY_INLINE Vec splat(float value) { return hn::Set(kFloats, value); }
HWY_INLINE Vec load(const float* source) { return hn::LoadU(kFloats, source); }
HWY_INLINE void store(Vec value, float* target) { hn::StoreU(value, kFloats, target); }

/// Reads `count` floats, at most kLanes, and gives the other lanes `rest`. Touches nothing beyond them.
HWY_INLINE Vec load_first(const float* source, int64_t count, float rest = 0) {
  if (count == kLanes) return load(source);
#if HWY_TARGET == HWY_AVX3
  const auto first = hn::FirstN(kFloats, count);
  return hn::IfThenElse(first, hn::MaskedLoad(first, kFloats, source), splat(rest));
#else
  std::array<float, kLanes> lanes{};
  for (int64_t i = 0; i < kLanes; ++i) lanes[i] = i < count ? source[i] : rest;
  return load(lanes.data());
#endif
}

HWY_INLINE void store_first(Vec value, float* target, int64_t count) {
  if (count == kLanes) {
    store(value, target);
    return;
  }
#if HWY_TARGET == HWY_AVX3
  hn::BlendedStore(value, hn::FirstN(kFloats, count), kFloats, target);
#else
  std::array<float, kLanes> lanes{};
  store(value, lanes.data());
  for (int64_t i = 0; i < kLanes; ++i) {
    if (i < count) target[i] = lanes[i];
  }
#endif
}

/// Calls `body(offset, count)` for each vector of `length` floats. The tail goes through the same body as the
/// full vectors, so an element's result doesn't depend on where it lies.
template <typename Body>
HWY_INLINE HWY_FLATTEN void for_vectors(int64_t length, const Body& body) {
  int64_t offset = 0;
  for (; offset + kLanes <= length; offset += kLanes) body(offset, kLanes);
  if (offset < length) body(offset, length - offset);
}

/// Copies `count` floats that are `stride` apart. Touches nothing beyond the last of them.
HWY_INLINE void copy_every(int64_t stride, const float* source, int64_t count, float* target) {
  int64_t at = 0;
  // Only AVX-512 has cheap partial vectors.
  const int64_t in_vectors = HWY_TARGET == HWY_AVX3 ? count : count / kLanes * kLanes;
  for (; stride == 1 && at < in_vectors; at += kLanes) {
    const int64_t lanes = std::min(kLanes, count - at);
    store_first(load_first(source + at, lanes), target + at, lanes);
  }
#if HWY_TARGET != HWY_SCALAR
  for (; stride == 2 && at < in_vectors; at += kLanes) {
    const int64_t spanned = std::min(2 * kLanes, 2 * (count - at) - 1);
    const Vec low = load_first(source + 2 * at, std::min(kLanes, spanned));
    const Vec high = spanned > kLanes ? load_first(source + 2 * at + kLanes, spanned - kLanes) : low;
    store_first(hn::ConcatEven(kFloats, high, low), target + at, std::min(kLanes, count - at));
  }
#endif
  for (; at < count; ++at) target[at] = source[at * stride];
}

/// Writes the columns of a block, of at most kLanes each way, as rows. Those are `written` long, with zeros
/// beyond the block.
HWY_INLINE void transpose_block(const float* source, int64_t source_stride, int64_t rows, int64_t columns,
                                float* target, int64_t target_stride, int64_t written) {
  Vec block[kLanes];
#pragma GCC unroll 16
  for (int i = 0; i < kLanes; ++i)
    block[i] = i < rows ? load_first(source + i * source_stride, columns) : splat(0);
#if HWY_TARGET != HWY_SCALAR
  // Each round rotates the bits of an element's index by one.
#pragma GCC unroll 4
  for (int round = 0; round < std::countr_zero(size_t{kLanes}); ++round) {
    Vec next[kLanes];
#pragma GCC unroll 8
    for (int64_t i = 0; i < kLanes / 2; ++i) {
      next[i] = hn::ConcatEven(kFloats, block[2 * i + 1], block[2 * i]);
      next[i + kLanes / 2] = hn::ConcatOdd(kFloats, block[2 * i + 1], block[2 * i]);
    }
#pragma GCC unroll 16
    for (int i = 0; i < kLanes; ++i) block[i] = next[i];
  }
#endif
#pragma GCC unroll 16
  for (int i = 0; i < kLanes; ++i) {
    if (i < columns) store_first(block[i], target + i * target_stride, written);
  }
}

HWY_INLINE float sum_of_lanes(Vec value) { return hn::GetLane(hn::SumOfLanes(kFloats, value)); }
HWY_INLINE float max_of_lanes(Vec value) { return hn::GetLane(hn::MaxOfLanes(kFloats, value)); }

/// The sum of `term(offset, count)` over a row. Partial sums are moved into a double every so often, so that
/// a long row loses no accuracy even with one lane.
template <typename Term>
HWY_INLINE float sum_row(int64_t length, const Term& term) {
  constexpr int64_t kStretch = 64 * kLanes;
  double total = 0;
  for (int64_t start = 0; start < length; start += kStretch) {
    Vec sum = splat(0);
    for_vectors(std::min(kStretch, length - start),
                [&](int64_t at, int64_t count) HWY_ATTR { sum = sum + term(start + at, count); });
    total += sum_of_lanes(sum);
  }
  return static_cast<float>(total);
}

}  // namespace tenon::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
