#include "kernels/bfloat16.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/bfloat16.cpp"
#include <hwy/foreach_target.h>

#include "kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tenon::kernels::HWY_NAMESPACE {

#if HWY_TARGET == HWY_AVX3
/// The nearest bfloat16 of each lane, those of `first` first.
HWY_INLINE Vec rounded(Vec first, Vec second) {
  Vec both;
  // The intrinsic would need this whole file compiled for the extension too.
  asm("vcvtne2ps2bf16 %1, %2, %0" : "=v"(both.raw) : "v"(first.raw), "v"(second.raw));
  return both;
}

void round_along(const float* row, int64_t depth, float* pairs) {
  for_vectors(pairs_in(depth), [=](int64_t at, int64_t count) HWY_ATTR {
    const int64_t left = depth - 2 * at;
    const Vec first = load_first(row + 2 * at, std::min(left, kLanes));
    const Vec second =
        left > kLanes ? load_first(row + 2 * at + kLanes, std::min(left - kLanes, kLanes)) : splat(0);
    store_first(rounded(first, second), pairs + at, count);
  });
}
#else
void round_along(const float* /*row*/, int64_t /*depth*/, float* /*pairs*/) {
  core::fail(ErrorCode::kInternal, "this instruction set has no bfloat16");
}
#endif

}  // namespace tenon::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tenon::kernels {

bool has_bfloat16_products() {
#if defined(__x86_64__)
  return active_isa() == Isa::kAvx512 && __builtin_cpu_supports("avx512bf16");
#else
  return false;
#endif
}

void round_row(const float* row, int64_t depth, float* pairs) {
  TENON_DISPATCH(round_along)(row, depth, pairs);
}

void round_panels(const core::Parallel& parallel, const float* packed, int64_t depth, int64_t columns,
                  float* pairs) {
  if (depth == 0) return;
  constexpr int64_t kWidestPanel = 64;
  const TileShape tile = tile_shape();
  parallel.for_each(core::divide_up(columns, tile.columns), [&](int64_t panel, int) {
    const int64_t column = panel * tile.columns;
    const int64_t width = core::round_up(std::min(tile.columns, columns - column), tile.lanes);
    for (int64_t k = 0; k < depth; k += 2) {
      const float* const row = packed + column * depth + k * width;
      std::array<float, 2 * kWidestPanel> woven{};
      for (int64_t i = 0; i < width; ++i) {
        woven[2 * i] = row[i];
        if (k + 1 < depth) woven[2 * i + 1] = row[width + i];
      }
      round_row(woven.data(), 2 * width, pairs + column * pairs_in(depth) + k / 2 * width);
    }
  });
}

}  // namespace tenon::kernels
#endif
