#include "kernels/panel_product.h"

#include <utility>

#include "base/checked.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/panel_product.cpp"
#include <hwy/foreach_target.h>

#include "kernels/tile-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tenon::kernels::HWY_NAMESPACE {

// The sums, one row of the panel and one element of A must all fit in registers: 32 of them, or 16.
constexpr int kTileRows = 6;

/// Enough lines that two tiles cover the next panel.
using Prefetch = PanelPrefetch<(kTileVectors * kLanes > 32 ? 2 : 1)>;

struct Tile {
  MatrixView a;
  float* c;
  Prefetch prefetch;
};

template <bool kIsInPairs>
HWY_INLINE Vec add_product(Vec a, Vec b, Vec sum) {
#if HWY_TARGET == HWY_AVX3
  if constexpr (kIsInPairs) {
    asm("vdpbf16ps %2, %1, %0" : "+v"(sum.raw) : "v"(a.raw), "v"(b.raw));
    return sum;
  }
#endif
  return hn::MulAdd(a, b, sum);
}

/// Stops GCC from working out the addresses of a whole tile ahead, which takes more registers than there are.
template <typename T>
HWY_INLINE T* opaque(T* pointer) {
  asm volatile("" : "+r"(pointer));
  return pointer;
}

/// `kIsWhole` says that the panel's last vector is.
template <int Rows, int Vectors, bool kIsWhole, bool kIsInPairs>
void multiply_tile(const PanelProduct& product, const Tile& tile) {
  Vec sums[Rows][Vectors];
#pragma GCC unroll 8
  for (int row = 0; row < Rows; ++row) {
#pragma GCC unroll 4
    for (int v = 0; v < Vectors; ++v) sums[row][v] = splat(0);
  }

  const MatrixView a = tile.a;
  const float* panel = product.panel;
  Prefetch prefetch = tile.prefetch;
#pragma GCC unroll 4
  for (int64_t k = 0, depth = product.depth; k < depth; ++k, panel += Vectors * kLanes) {
    prefetch.fetch();
    Vec b[Vectors];
#pragma GCC unroll 4
    for (int v = 0; v < Vectors; ++v) b[v] = load(panel + v * kLanes);
#pragma GCC unroll 8
    for (int row = 0; row < Rows; ++row) {
      const Vec factor = splat(*a.at(row, k));
#pragma GCC unroll 4
      for (int v = 0; v < Vectors; ++v) sums[row][v] = add_product<kIsInPairs>(factor, b[v], sums[row][v]);
    }
  }

  // Each step is one pass, since a test for each sum would cost more than the steps. GCC keeps the array in
  // registers only while nothing refers to it as a whole.
  const int64_t c_stride = product.c_stride;
  const int64_t last_lanes = kIsWhole ? kLanes : product.columns - (Vectors - 1) * kLanes;
  const TileEpilogue& steps = product.epilogue;
  float* c = tile.c;
  const auto add = [&](const float* term, int64_t stride) __attribute__((always_inline)) HWY_ATTR {
#pragma GCC unroll 8
    for (int row = 0; row < Rows; ++row, term = opaque(term) + stride) {
#pragma GCC unroll 4
      for (int v = 0; v < Vectors; ++v)
        sums[row][v] = sums[row][v] + load_first(term + v * kLanes, v + 1 < Vectors ? kLanes : last_lanes);
    }
  };
  if (product.accumulate) add(c, c_stride);
  if (steps.bias != nullptr) add(steps.bias, 0);
  if (steps.residual != nullptr) add(steps.residual + (c - product.c), c_stride);
  if (steps.clamps) {
#pragma GCC unroll 32
    for (int i = 0; i < Rows * Vectors; ++i)
      sums[i / Vectors][i % Vectors] =
          at_most(at_least(sums[i / Vectors][i % Vectors], steps.low), steps.high);
  }
#pragma GCC unroll 8
  for (int row = 0; row < Rows; ++row, c = opaque(c) + c_stride) {
#pragma GCC unroll 4
    for (int v = 0; v < Vectors; ++v)
      store_first(sums[row][v], c + v * kLanes, v + 1 < Vectors ? kLanes : last_lanes);
  }
}

using TileFunction = void (*)(const PanelProduct&, const Tile&);

/// By (rows - 1) * kTileVectors + vectors - 1.
template <bool kIsWhole, bool kIsInPairs, int... Index>
constexpr std::array<TileFunction, sizeof...(Index)> tile_functions(
    std::integer_sequence<int, Index...> /*all*/) {
  return {&multiply_tile<Index / kTileVectors + 1, Index % kTileVectors + 1, kIsWhole, kIsInPairs>...};
}

void multiply_tiles(const PanelProduct& product) {
  constexpr auto kAll = std::make_integer_sequence<int, kTileRows * kTileVectors>();
  static constexpr auto kWhole = tile_functions<true, false>(kAll);
  static constexpr auto kPartial = tile_functions<false, false>(kAll);
  static constexpr auto kPairs = tile_functions<false, HWY_TARGET == HWY_AVX3>(kAll);
  const auto& functions = product.is_in_pairs ? kPairs : product.columns % kLanes == 0 ? kWhole : kPartial;
  const int64_t vectors = core::divide_up(product.columns, kLanes);
  const int64_t tiles = core::divide_up(product.rows, kTileRows);
  if (tiles == 0 || vectors == 0) return;

  const auto row_bytes = static_cast<int64_t>(vectors * kLanes * sizeof(float));
  Tile tile{product.a, product.c, Prefetch(product.panel, product.next_panel, row_bytes, tiles)};
  // Rows are spread evenly, because a tile of one or two has too few sums to hide the latency of each.
  const int64_t fewest_rows = product.rows / tiles;
  const int64_t taller_tiles = product.rows % tiles;
  for (int64_t index = 0; index < tiles; ++index) {
    const int64_t rows = fewest_rows + (index < taller_tiles ? 1 : 0);
    functions[(rows - 1) * kTileVectors + vectors - 1](product, tile);
    if (index + 1 == tiles) break;
    tile.a = tile.a.from(rows, 0);
    tile.c += rows * product.c_stride;
    tile.prefetch.skip(product.depth);
  }
}

void pack_rows(MatrixView b, int64_t depth, int64_t columns, float* panel) {
  const int64_t width = core::round_up(columns, kLanes);
  if (b.column_stride == 1) {
    for (int64_t k = 0; k < depth; ++k) {
      for_vectors(columns, [from = b.at(k, 0), to = panel + k * width](int64_t at, int64_t count)
                               HWY_ATTR { store(load_first(from + at, count), to + at); });
    }
    return;
  }
  if (b.row_stride == 1) {
    for (int64_t column = 0; column < columns; column += kLanes) {
      for_vectors(depth, [=](int64_t k, int64_t count) HWY_ATTR {
        transpose_block(b.at(k, column), b.column_stride, std::min(kLanes, columns - column), count,
                        panel + k * width + column, width, kLanes);
      });
    }
    return;
  }
  // A band of rows at a time, so that the source is read in whole cache lines.
  constexpr int64_t kBand = 16;
  for (int64_t first = 0; first < depth; first += kBand) {
    const int64_t last = std::min(depth, first + kBand);
    for (int64_t k = first; k < last; ++k) store(splat(0), panel + (k + 1) * width - kLanes);
    for (int64_t column = 0; column < columns; ++column) {
      for (int64_t k = first; k < last; ++k) panel[k * width + column] = *b.at(k, column);
    }
  }
}

TileShape shape_of_tile() { return {kLanes, kTileRows, kTileVectors * kLanes}; }

}  // namespace tenon::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tenon::kernels {

TileShape tile_shape() { return TENON_DISPATCH(shape_of_tile)(); }

void multiply_panel(const PanelProduct& product) { TENON_DISPATCH(multiply_tiles)(product); }

void pack_panel(MatrixView b, int64_t depth, int64_t columns, float* panel) {
  TENON_DISPATCH(pack_rows)(b, depth, columns, panel);
}

}  // namespace tenon::kernels
#endif
