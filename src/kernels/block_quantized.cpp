#include "kernels/block_quantized.h"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/block_quantized.cpp"
#include <hwy/foreach_target.h>

#include "kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tenon::kernels::HWY_NAMESPACE {

constexpr hn::RebindToSigned<decltype(kFloats)> kWords;

/// A vector of columns within one word of codes, which gives its weights a depth at a time.
class Codes {
 public:
  HWY_INLINE Codes(const BlockQuantizedMatrix::Layout& layout, int64_t word, int64_t block, int64_t column,
                   int64_t lanes)
      : rest_(hn::BitCast(
            kWords, load_first(reinterpret_cast<const float*>(layout.codes + word * layout.columns + column),
                               lanes))),
        scale_(load_first(layout.scales + block * layout.columns + column, lanes)),
        zero_(layout.zero_points != nullptr
                  ? load_first(layout.zero_points + block * layout.columns + column, lanes)
                  : splat(static_cast<float>(1 << (layout.bits - 1)))) {}

  HWY_INLINE void skip(int bits) { rest_ = hn::ShiftRightSame(rest_, bits); }

  HWY_INLINE Vec next(int bits) {
    const Vec weights = (hn::ConvertTo(kFloats, rest_ & hn::Set(kWords, (1 << bits) - 1)) - zero_) * scale_;
    skip(bits);
    return weights;
  }

 private:
  hn::Vec<hn::RebindToSigned<decltype(kFloats)>> rest_;
  Vec scale_;
  Vec zero_;
};

/// Calls `visit(word, block, first row, rows, bits before them)` for each word of codes within the bounds.
template <typename Visit>
HWY_INLINE void for_words(const BlockQuantizedMatrix::Layout& layout, const PanelBounds& bounds,
                          const Visit& visit) {
  const int64_t per_word = 32 / layout.bits;
  const int64_t end = bounds.first_row + bounds.depth;
  for (int64_t word = bounds.first_row / per_word; word * per_word < end; ++word) {
    const int64_t first = std::max(word * per_word, bounds.first_row);
    visit(word, first / layout.block_size, first, std::min((word + 1) * per_word, end) - first,
          static_cast<int>(first - word * per_word) * layout.bits);
  }
}

void dequantize_panel(const BlockQuantizedMatrix::Layout& layout, const PanelBounds& bounds, float* panel) {
  const int64_t width = core::round_up(bounds.columns, kLanes);
  for_words(layout, bounds,
            [=](int64_t word, int64_t block, int64_t first, int64_t count, int skipped) HWY_ATTR {
              float* const rows = panel + (first - bounds.first_row) * width;
              for_vectors(bounds.columns, [&](int64_t at, int64_t lanes) HWY_ATTR {
                Codes codes(layout, word, block, bounds.first_column + at, lanes);
                codes.skip(skipped);
                for (int64_t row = 0; row < count; ++row)
                  store(codes.next(layout.bits), rows + row * width + at);
              });
            });
}

/// `sums` has whole vectors.
void add_row_product(const BlockQuantizedMatrix::Layout& layout, const PanelBounds& bounds, const float* x,
                     float* sums) {
  for_words(
      layout, bounds, [=](int64_t word, int64_t block, int64_t first, int64_t count, int skipped) HWY_ATTR {
        int64_t done = 0;
        // The usual case. Two sums at a time hide each other's latency, and more would not fit in registers.
        for (; layout.bits == 4 && count == 8 && done + 2 * kLanes <= bounds.columns; done += 2 * kLanes) {
          Codes left(layout, word, block, bounds.first_column + done, kLanes);
          Codes right(layout, word, block, bounds.first_column + done + kLanes, kLanes);
          Vec left_sum = load(sums + done);
          Vec right_sum = load(sums + done + kLanes);
#pragma GCC unroll 8
          for (int row = 0; row < 8; ++row) {
            left_sum = hn::MulAdd(splat(x[first + row]), left.next(4), left_sum);
            right_sum = hn::MulAdd(splat(x[first + row]), right.next(4), right_sum);
          }
          store(left_sum, sums + done);
          store(right_sum, sums + done + kLanes);
        }
        for_vectors(bounds.columns - done, [&](int64_t at, int64_t lanes) HWY_ATTR {
          Codes codes(layout, word, block, bounds.first_column + done + at, lanes);
          codes.skip(skipped);
          Vec sum = load(sums + done + at);
          for (int64_t row = 0; row < count; ++row)
            sum = hn::MulAdd(splat(x[first + row]), codes.next(layout.bits), sum);
          store(sum, sums + done + at);
        });
      });
}

}  // namespace tenon::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tenon::kernels {

void BlockQuantizedMatrix::pack(const Gemm& /*product*/, const PanelBounds& bounds, float* panel) const {
  TENON_DISPATCH(dequantize_panel)(layout_, bounds, panel);
}

void BlockQuantizedMatrix::multiply_row(const core::Parallel& parallel, std::span<const float> x,
                                        const float* bias, float* y) const {
  constexpr int64_t kMostColumns = 1024;
  const int64_t depth = std::ssize(x);
  const int64_t step =
      std::min(kMostColumns, core::round_up(core::divide_up(layout_.columns, parallel.lanes()), 16));
  parallel.for_ranges(core::divide_up(layout_.columns, step), 0.05 * static_cast<double>(step * depth),
                      [&](int64_t begin, int64_t end, int) {
                        for (int64_t column = begin * step; column < end * step; column += step) {
                          const int64_t columns = std::min(step, layout_.columns - column);
                          float* const part = y + column;
                          for (int64_t k = 0, stretch = depth_block(depth); k < depth; k += stretch) {
                            alignas(64) std::array<float, kMostColumns> sums{};
                            TENON_DISPATCH(add_row_product)(
                                layout_, {k, std::min(stretch, depth - k), column, columns}, x.data(),
                                sums.data());
                            if (k == 0) {
                              std::copy_n(sums.data(), columns, part);
                            } else {
                              apply(Binary::kAdd, sums.data(), part, part, columns);
                            }
                          }
                          if (bias != nullptr) apply(Binary::kAdd, part, bias + column, part, columns);
                        }
                      });
}

}  // namespace tenon::kernels
#endif
