// What the register tiles of all kinds of product share, compiled once for each instruction set.

#if defined(TENON_KERNELS_TILE_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TENON_KERNELS_TILE_INL_H
#undef TENON_KERNELS_TILE_INL_H
#else
#define TENON_KERNELS_TILE_INL_H
#endif

#include "base/checked.h"
#include "kernels/math-inl.h"
#include "kernels/panel_product.h"

HWY_BEFORE_NAMESPACE();
namespace tenon::kernels::HWY_NAMESPACE {

/// The width of a panel of floats, which suits the number of registers: 32, or 16.
inline constexpr int kTileVectors = HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_NEON ? 4 : 2;

/// The tiles of a panel share the fetching of the next, `Lines` cache lines in each step of depth.
template <int Lines>
class PanelPrefetch {
 public:
  /// Fetching only part of a panel upsets the hardware's own prefetching. So with too few tiles, or a null
  /// `next`, it stays on the panel at hand.
  HWY_INLINE PanelPrefetch(const void* own, const void* next, int64_t row_bytes, int64_t tiles) {
    constexpr int64_t kCacheLine = 64;
    const bool covers = next != nullptr && tiles * Lines * kCacheLine >= row_bytes;
    at_ = reinterpret_cast<uintptr_t>(covers ? next : own);
    step_ = covers ? core::divide_up(row_bytes, tiles * Lines) : 0;
  }

  HWY_INLINE void fetch() {
#pragma GCC unroll 2
    for (int line = 0; line < Lines; ++line, at_ += step_)
      __builtin_prefetch(reinterpret_cast<const void*>(at_), 0, 2);  // NOLINT(performance-no-int-to-ptr)
  }

  HWY_INLINE void skip(int64_t depth) { at_ += depth * Lines * step_; }

 private:
  uintptr_t at_ = 0;  // may point past the last panel, so it isn't a pointer
  int64_t step_ = 0;
};

}  // namespace tenon::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
