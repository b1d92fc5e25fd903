// Both operands are packed with four consecutive depths in each 32-bit word, A as unsigned bytes and B as
// signed ones, which is what x86's dot-product instruction takes. Flipping the top bit converts a byte, and
// its zero point moves with it. After the words of each row or column comes its sum, for the zero points.

#include "kernels/integer_gemm.h"

#include <algorithm>
#include <cstring>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/integer_gemm.cpp"
#include <hwy/foreach_target.h>

#include "kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tenon::kernels::HWY_NAMESPACE {

constexpr hn::RebindToSigned<decltype(kFloats)> kWords;
using Words = hn::Vec<hn::RebindToSigned<decltype(kFloats)>>;

constexpr int kRows = 4;
constexpr int kVectors = HWY_TARGET == HWY_AVX3 ? 4 : 2;
constexpr int64_t kWidth = kVectors * kLanes;

/// Adds the four products in each word to its sum.
template <bool kHasDotProduct>
HWY_INLINE Words add_products(Words sums, Words a, Words b) {
#if HWY_TARGET == HWY_AVX3
  if constexpr (kHasDotProduct) {
    // The intrinsic would need this whole file compiled for VNNI too.
    asm("vpdpbusd %2, %1, %0" : "+v"(sums.raw) : "v"(a.raw), "v"(b.raw));
    return sums;
  }
#endif
#if HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_AVX2
  // By way of 16 bits, because the instruction for pairs of bytes saturates.
  const hn::Repartition<int16_t, decltype(kFloats)> halves;
  const auto low_byte = hn::Set(halves, 0xFF);
  const auto a_halves = hn::BitCast(halves, a);
  const auto b_halves = hn::BitCast(halves, b);
  Words unused = hn::Zero(kWords);
  sums = hn::ReorderWidenMulAccumulate(kWords, a_halves & low_byte,
                                       hn::ShiftRight<8>(hn::ShiftLeft<8>(b_halves)), sums, unused);
  return hn::ReorderWidenMulAccumulate(kWords, hn::ShiftRight<8>(a_halves) & low_byte,
                                       hn::ShiftRight<8>(b_halves), sums, unused);
#else
  const Words low_byte = hn::Set(kWords, 0xFF);
  return sums + (a & low_byte) * hn::ShiftRight<24>(hn::ShiftLeft<24>(b)) +
         (hn::ShiftRight<8>(a) & low_byte) * hn::ShiftRight<24>(hn::ShiftLeft<16>(b)) +
         (hn::ShiftRight<16>(a) & low_byte) * hn::ShiftRight<24>(hn::ShiftLeft<8>(b)) +
         (hn::ShiftRight<24>(a) & low_byte) * hn::ShiftRight<24>(b);
#endif
}

struct IntegerTile {
  const int32_t* a;
  const int32_t* panel;
  const int32_t* b_zero_points;
  int64_t row;
  int64_t column;
};

template <bool kHasDotProduct>
void multiply_integer_tile(const IntegerGemm& product, const IntegerTile& tile) {
  const int64_t words = core::divide_up(product.depth, 4);
  Words sums[kRows][kVectors];
#pragma GCC unroll 16
  for (int i = 0; i < kRows * kVectors; ++i) sums[i / kVectors][i % kVectors] = hn::Zero(kWords);
  for (int64_t k = 0; k < words; ++k) {
    Words b[kVectors];
#pragma GCC unroll 4
    for (int v = 0; v < kVectors; ++v) b[v] = hn::LoadU(kWords, tile.panel + k * kWidth + v * kLanes);
#pragma GCC unroll 4
    for (int row = 0; row < kRows; ++row) {
      const Words a = hn::Set(kWords, tile.a[row * (words + 1) + k]);
#pragma GCC unroll 4
      for (int v = 0; v < kVectors; ++v) sums[row][v] = add_products<kHasDotProduct>(sums[row][v], a, b[v]);
    }
  }

  const int64_t columns = std::min(kWidth, product.columns - tile.column);
#pragma GCC unroll 4
  for (int row = 0; row < kRows; ++row) {
    const int64_t index = tile.row + row;
    if (index >= product.rows) break;
    const int32_t zero_point = product.a_zero_points[index] + (product.a.is_signed ? 128 : 0);
    const auto centred_sum =
        static_cast<int32_t>(tile.a[row * (words + 1) + words] - product.depth * zero_point);
    int32_t* const c = product.c + index * product.columns + tile.column;
    std::array<int32_t, kWidth> partial;  // NOLINT(*-member-init): written before it is read
#pragma GCC unroll 4
    for (int v = 0; v < kVectors; ++v) {
      const Words correction =
          hn::Set(kWords, zero_point) * hn::LoadU(kWords, tile.panel + words * kWidth + v * kLanes) +
          hn::Set(kWords, centred_sum) * hn::LoadU(kWords, tile.b_zero_points + v * kLanes);
      hn::StoreU(sums[row][v] - correction + hn::Set(kWords, product.row_biases[index]), kWords,
                 (columns == kWidth ? c : partial.data()) + v * kLanes);
    }
    if (columns < kWidth) std::copy_n(partial.data(), columns, c);
  }
}

void pack_integer_row(const IntegerGemm& product, int64_t row, int32_t* packed) {
  const int64_t words = core::divide_up(product.depth, 4);
  std::fill_n(packed, words + 1, 0);
  if (row >= product.rows) return;
  const uint8_t* const from = product.a.data + row * product.a.row_stride;
  auto* const to = reinterpret_cast<uint8_t*>(packed);
  const int64_t depth = product.depth;
  const int64_t step = product.a.column_stride;
  const uint8_t flip = product.a.is_signed ? 0x80 : 0;
  uint32_t sum = 0;
  for (int64_t k = 0; k < depth; ++k) sum += to[k] = from[k * step] ^ flip;
  packed[words] = static_cast<int32_t>(sum);
}

void pack_integer_panel(ByteMatrix b, int64_t depth, int64_t columns, int32_t* panel) {
  const int64_t words = core::divide_up(depth, 4);
  const uint32_t flip = b.is_signed ? 0 : 0x80;
  std::fill_n(panel, (words + 1) * kWidth, 0);
  for (int64_t k = 0; k < depth; ++k) {
    const uint8_t* __restrict const from = b.data + k * b.row_stride;
    int32_t* __restrict const to = panel + k / 4 * kWidth;
    int32_t* __restrict const sums = panel + words * kWidth;
    for (int64_t column = 0; column < columns; ++column) {
      const uint32_t byte = from[column * b.column_stride] ^ flip;
      to[column] |= static_cast<int32_t>(byte << k % 4 * 8);
      sums[column] = static_cast<int32_t>(int64_t{sums[column]} + static_cast<int8_t>(byte));
    }
  }
}

int64_t size_of_packed(int64_t depth, int64_t columns) {
  return core::checked_multiply(core::divide_up(depth, 4) + 1, core::round_up(columns, kWidth));
}

void pack_integer_panels(const core::Parallel& parallel, ByteMatrix b, int64_t depth, int64_t columns,
                         int32_t* packed) {
  const int64_t panel_words = size_of_packed(depth, 1);
  parallel.for_ranges(core::divide_up(columns, kWidth), static_cast<double>(panel_words),
                      [&](int64_t begin, int64_t end, int) HWY_ATTR {
                        for (int64_t panel = begin; panel < end; ++panel) {
                          ByteMatrix part = b;
                          part.data += panel * kWidth * b.column_stride;
                          pack_integer_panel(part, depth, std::min(kWidth, columns - panel * kWidth),
                                             packed + panel * panel_words);
                        }
                      });
}

void multiply_integers(const core::Parallel& parallel, core::Workspace& workspace,
                       const IntegerGemm& product) {
  core::Scratch scratch(workspace);
  const int64_t row_words = core::divide_up(product.depth, 4) + 1;
  const int64_t padded_rows = core::round_up(product.rows, kRows);
  int32_t* const a = scratch.take<int32_t>(core::checked_multiply(padded_rows, row_words)).data();
  parallel.for_ranges(padded_rows, 10 + 0.3 * static_cast<double>(row_words),
                      [&](int64_t begin, int64_t end, int) HWY_ATTR {
                        for (int64_t row = begin; row < end; ++row)
                          pack_integer_row(product, row, a + row * row_words);
                      });
  const int32_t* b = product.packed_b;
  if (b == nullptr) {
    int32_t* const packed = scratch.take<int32_t>(size_of_packed(product.depth, product.columns)).data();
    pack_integer_panels(parallel, product.b, product.depth, product.columns, packed);
    b = packed;
  }
  const std::span<int32_t> b_zero_points = scratch.take<int32_t>(core::round_up(product.columns, kWidth));
  for (int64_t column = 0; column < std::ssize(b_zero_points); ++column)
    b_zero_points[column] =
        product.b_zero_points[std::min(column, product.columns - 1)] - (product.b.is_signed ? 0 : 128);

  auto* multiply_tile = &multiply_integer_tile<false>;
#if HWY_TARGET == HWY_AVX3
  if (__builtin_cpu_supports("avx512vnni")) multiply_tile = &multiply_integer_tile<true>;
#endif
  constexpr int64_t kBlockRows = 32 * kRows;
  const int64_t panels = core::divide_up(product.columns, kWidth);
  const double nanoseconds =
      0.01 * static_cast<double>(std::min(kBlockRows, padded_rows) * kWidth * (row_words + 8));
  parallel.for_ranges(
      core::divide_up(product.rows, kBlockRows) * panels, nanoseconds, [&](int64_t begin, int64_t end, int) {
        for (int64_t task = begin; task < end; ++task) {
          const int64_t column = task % panels * kWidth;
          const int64_t first = task / panels * kBlockRows;
          for (int64_t row = first; row < std::min(first + kBlockRows, product.rows); row += kRows)
            multiply_tile(product,
                          {a + row * row_words, b + column * row_words, &b_zero_points[column], row, column});
        }
      });
}

}  // namespace tenon::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tenon::kernels {

int64_t packed_words(int64_t depth, int64_t columns) {
  return TENON_DISPATCH(size_of_packed)(depth, columns);
}

void pack_bytes(const core::Parallel& parallel, ByteMatrix b, int64_t depth, int64_t columns,
                int32_t* packed) {
  TENON_DISPATCH(pack_integer_panels)(parallel, b, depth, columns, packed);
}

void integer_gemm(const core::Parallel& parallel, core::Workspace& workspace, const IntegerGemm& product) {
  if (product.rows != 0 && product.columns != 0)
    TENON_DISPATCH(multiply_integers)(parallel, workspace, product);
}

}  // namespace tenon::kernels
#endif
