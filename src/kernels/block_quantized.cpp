#include "kernels/block_quantized.h"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/block_quantized.cpp"
#include <hwy/foreach_target.h>

#include "kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tenon::kernels::HWY_NAMESPACE {

void dequantize_panel(const BlockQuantizedMatrix::Layout& layout, const PanelBounds& bounds, float* panel) {
  const hn::RebindToSigned<decltype(kFloats)> words;
  const int bits = layout.bits;
  const auto mask = hn::Set(words, (1 << bits) - 1);
  const Vec middle = splat(static_cast<float>(1 << (bits - 1)));
  const int64_t per_word = 32 / bits;
  const int64_t width = core::round_up(bounds.columns, kLanes);
  const int64_t end = bounds.first_row + bounds.depth;
  for (int64_t word = bounds.first_row / per_word; word * per_word < end; ++word) {
    const int64_t first = std::max(word * per_word, bounds.first_row);
    const int64_t count = std::min((word + 1) * per_word, end) - first;
    const int64_t block = first / layout.block_size * layout.columns + bounds.first_column;
    const auto* const codes =
        reinterpret_cast<const float*>(layout.codes + word * layout.columns + bounds.first_column);
    float* const rows = panel + (first - bounds.first_row) * width;
    for_vectors(bounds.columns, [&](int64_t at, int64_t lanes) HWY_ATTR {
      const Vec scale = load_first(layout.scales + block + at, lanes);
      const Vec zero =
          layout.zero_points != nullptr ? load_first(layout.zero_points + block + at, lanes) : middle;
      auto rest = hn::ShiftRightSame(hn::BitCast(words, load_first(codes + at, lanes)),
                                     static_cast<int>(first - word * per_word) * bits);
      for (int64_t row = 0; row < count; ++row, rest = hn::ShiftRightSame(rest, bits))
        store((hn::ConvertTo(kFloats, rest & mask) - zero) * scale, rows + row * width + at);
    });
  }
}

}  // namespace tenon::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tenon::kernels {

void BlockQuantizedMatrix::pack(const Gemm& /*product*/, const PanelBounds& bounds, float* panel) const {
  TENON_DISPATCH(dequantize_panel)(layout_, bounds, panel);
}

}  // namespace tenon::kernels
#endif
