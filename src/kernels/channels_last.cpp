#include "kernels/channels_last.h"

#include <algorithm>
#include <cmath>

#include "kernels/epilogue.h"
#include "kernels/winograd.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/channels_last.cpp"
#include <hwy/foreach_target.h>

#include "kernels/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tenon::kernels::HWY_NAMESPACE {

/// The part of one output's window that is not padding.
struct Patch {
  const float* first;  ///< Its first pixel, and then the number of that pixel's tap.
  int64_t first_tap;
  int64_t rows;
  int64_t columns;
};

/// A depthwise convolution's steps.
struct Filtering {
  HWY_INLINE Vec start() const { return splat(0); }
  HWY_INLINE Vec weight(int64_t tap, int64_t channel) const {
    return load(weights + tap * tap_floats + channel);
  }
  HWY_INLINE Vec step(Vec sum, Vec x, Vec factor) const { return hn::MulAdd(x, factor, sum); }
  HWY_INLINE Vec finish(Vec sum, int64_t channel, int64_t lanes) const {
    if (last.bias != nullptr) sum = sum + load_first(last.bias + channel, lanes);
    return last.clamps ? at_most(at_least(sum, last.low), last.high) : sum;
  }

  const float* weights;
  int64_t tap_floats;
  TileEpilogue last;
};

struct Pooling {
  HWY_INLINE Vec start() const { return splat(-INFINITY); }
  HWY_INLINE Vec weight(int64_t /*tap*/, int64_t /*channel*/) const { return splat(0); }
  HWY_INLINE Vec step(Vec top, Vec x, Vec /*weight*/) const {
    return hn::IfThenElse(hn::Or(x > top, hn::IsNaN(x)), x, top);
  }
  HWY_INLINE Vec finish(Vec top, int64_t /*channel*/, int64_t /*lanes*/) const { return top; }
};

/// `Vectors` vectors of channels from `channel` on, the last of `count` lanes.
template <int Vectors, typename Fold>
HWY_INLINE void fold_channels(const ImageWindows& w, const Patch& patch, int64_t channel, int64_t count,
                              const Fold& fold, float* y) {
  Vec states[Vectors];
#pragma GCC unroll 4
  for (int v = 0; v < Vectors; ++v) states[v] = fold.start();
  const int64_t column_step = w.across.dilation * w.channels;
  const int64_t row_step = w.down.dilation * w.across.input * w.channels;
  for (int64_t row = 0; row < patch.rows; ++row) {
    for (int64_t column = 0; column < patch.columns; ++column) {
      const float* const x = patch.first + row * row_step + column * column_step + channel;
      const int64_t tap = patch.first_tap + row * w.across.kernel + column;
#pragma GCC unroll 4
      for (int v = 0; v < Vectors; ++v)
        states[v] = fold.step(states[v], load_first(x + v * kLanes, v + 1 < Vectors ? kLanes : count),
                              fold.weight(tap, channel + v * kLanes));
    }
  }
#pragma GCC unroll 4
  for (int v = 0; v < Vectors; ++v) {
    const int64_t lanes = v + 1 < Vectors ? kLanes : count;
    store_first(fold.finish(states[v], channel + v * kLanes, lanes), y + channel + v * kLanes, lanes);
  }
}

template <typename Fold>
HWY_INLINE void fold_patch(const ImageWindows& w, const Patch& patch, const Fold& fold, float* y) {
  int64_t channel = 0;
  for (; channel + 4 * kLanes <= w.channels; channel += 4 * kLanes)
    fold_channels<4>(w, patch, channel, kLanes, fold, y);
  for (; channel < w.channels; channel += kLanes)
    fold_channels<1>(w, patch, channel, std::min(kLanes, w.channels - channel), fold, y);
}

/// One row of outputs of the batch, a pixel at a time.
template <typename Fold>
HWY_INLINE void fold_pixels(const ImageWindows& w, int64_t index, const Fold& fold) {
  const int64_t image = index / w.down.output;
  const int64_t row = index % w.down.output;
  const Interval rows = w.down.taps_inside(row);
  float* y = w.y + index * w.across.output * w.channels;
  for (int64_t column = 0; column < w.across.output; ++column, y += w.channels) {
    const Interval columns = w.across.taps_inside(column);
    const bool is_empty = rows.size() == 0 || columns.size() == 0;
    const Patch patch{
        is_empty ? nullptr
                 : w.pixel(image, w.down.position(row, rows.begin), w.across.position(column, columns.begin)),
        rows.begin * w.across.kernel + columns.begin, rows.size(), columns.size()};
    fold_patch(w, patch, fold, y);
  }
}

/// Outputs that are computed together, so that they share the loads of weights and of their common pixels.
constexpr int kNeighbours = 7;

/// The same for a kernel that is not dilated across, kNeighbours pixels at a time. The padding has the value
/// that the Fold starts from.
template <int Kernel, int Stride, typename Fold>
HWY_NOINLINE void fold_neighbours(const ImageWindows& windows, int64_t index, const Fold fold) {
  // A copy can't be changed by a store of a vector, so its members stay in registers.
  const ImageWindows w = windows;
  constexpr int kSpan = (kNeighbours - 1) * Stride + Kernel;
  const int64_t row = index % w.down.output;
  const Interval rows = w.down.taps_inside(row);
  const int64_t top = index / w.down.output * w.down.input + w.down.position(row, 0);
  for (int64_t column = 0; column < w.across.output; column += kNeighbours) {
    const int64_t left = w.across.position(column, 0);
    const Interval inside = steps_inside(left, 1, kSpan, w.across.input);
    const uint32_t is_inside = (1U << inside.end) - (1U << inside.begin);
    const int64_t count = w.across.output - column;
    float* const y = w.y + (index * w.across.output + column) * w.channels;
    for_vectors(w.channels, [&](int64_t channel, int64_t lanes) __attribute__((always_inline)) HWY_ATTR {
      Vec states[kNeighbours];
#pragma GCC unroll 8
      for (Vec& state : states) state = fold.start();
      for (int64_t k = rows.begin; k < rows.end; ++k) {
        int64_t at = ((top + k * w.down.dilation) * w.across.input + left) * w.channels + channel;
        Vec taps[Kernel];
#pragma GCC unroll 8
        for (int tap = 0; tap < Kernel; ++tap) taps[tap] = fold.weight(k * Kernel + tap, channel);
#pragma GCC unroll 32
        for (int pixel = 0; pixel < kSpan; ++pixel, at += w.channels) {
          const Vec x = (is_inside >> pixel & 1U) != 0 ? load_first(w.x + at, lanes) : fold.start();
#pragma GCC unroll 8
          for (int i = 0; i < kNeighbours; ++i) {
            const int tap = pixel - i * Stride;
            if (tap >= 0 && tap < Kernel) states[i] = fold.step(states[i], x, taps[tap]);
          }
        }
      }
#pragma GCC unroll 8
      for (int i = 0; i < kNeighbours; ++i) {
        if (i < count)
          store_first(fold.finish(states[i], channel, lanes), y + i * w.channels + channel, lanes);
      }
    });
  }
}

template <typename Fold>
HWY_INLINE void fold_row(const ImageWindows& windows, int64_t index, const Fold& fold) {
  const auto is = [across = windows.across](int64_t kernel, int64_t stride) {
    return across.kernel == kernel && across.stride == stride && across.dilation == 1;
  };
  if (is(3, 1)) return fold_neighbours<3, 1>(windows, index, fold);
  if (is(3, 2)) return fold_neighbours<3, 2>(windows, index, fold);
  if (is(5, 1)) return fold_neighbours<5, 1>(windows, index, fold);
  if (is(5, 2)) return fold_neighbours<5, 2>(windows, index, fold);
  if (is(7, 1)) return fold_neighbours<7, 1>(windows, index, fold);
  fold_pixels(ImageWindows(windows), index, fold);
}

void filter_row(const ImageWindows& windows, int64_t index, const float* weights, TileEpilogue last) {
  fold_row(windows, index, Filtering{weights, core::round_up(windows.channels, kLanes), last});
}

void pool_row(const ImageWindows& windows, int64_t index) { fold_row(windows, index, Pooling()); }

HWY_INLINE void copy_runs(const float* source, int64_t source_step, int64_t count, int64_t length,
                          float* target, int64_t target_step) {
  // Short runs share one mask.
  for (int64_t i = 0; length < kLanes && i < count; ++i)
    store_first(load_first(source + i * source_step, length), target + i * target_step, length);
  for (int64_t i = 0; length >= kLanes && i < count; ++i)
    copy_every(1, source + i * source_step, length, target + i * target_step);
}

void unfold_rows(const ImageWindows& windows, int64_t first, int64_t count, float* target) {
  const ImageWindows w = windows;
  const int64_t run = w.across.kernel * w.channels;
  const Interval inner{w.across.outputs_inside(0).begin, w.across.outputs_inside(w.across.kernel - 1).end};
  int64_t column = first % w.across.output;
  for (int64_t index = first / w.across.output; count > 0; ++index, column = 0) {
    const int64_t image = index / w.down.output;
    const int64_t row = index % w.down.output;
    const Interval rows = w.down.taps_inside(row);
    for (int64_t done = 0; column < w.across.output && count > 0;
         column += done, count -= done, target += done * w.down.kernel * run) {
      // Away from the padding, one row of the kernel at a time for a whole stretch of pixels.
      if (w.across.dilation == 1 && rows.size() == w.down.kernel && column >= inner.begin &&
          column < inner.end) {
        done = std::min(count, inner.end - column);
        for (int64_t down = 0; down < w.down.kernel; ++down) {
          const float* const from = w.pixel(image, w.down.position(row, down), w.across.position(column, 0));
          copy_runs(from, w.across.stride * w.channels, done, run, target + down * run, w.down.kernel * run);
        }
        continue;
      }
      done = 1;
      const Interval columns = w.across.taps_inside(column);
      if (rows.size() < w.down.kernel || columns.size() < w.across.kernel)
        std::fill_n(target, w.down.kernel * run, 0.0F);
      const int64_t joined = w.across.dilation == 1 ? columns.size() : 1;
      for (int64_t down = rows.begin; down < rows.end; ++down) {
        for (int64_t across = columns.begin; across < columns.end; across += joined) {
          copy_every(1, w.pixel(image, w.down.position(row, down), w.across.position(column, across)),
                     joined * w.channels, target + down * run + across * w.channels);
        }
      }
    }
  }
}

}  // namespace tenon::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tenon::kernels {
namespace {

class UnfoldedPixels final : public RowSource {
 public:
  explicit UnfoldedPixels(const ImageWindows& windows) : windows_(windows) {}

  void write(int64_t first, int64_t count, float* rows) const override {
    unfold_pixels(windows_, first, count, rows);
  }

 private:
  const ImageWindows& windows_;
};

template <typename Row>
void for_output_rows(const core::Parallel& parallel, const ImageWindows& w, const Row& row) {
  const double nanoseconds = 0.04 * static_cast<double>(w.across.output * w.channels) *
                             static_cast<double>(w.down.kernel * w.across.kernel + 4);
  parallel.for_ranges(w.batch * w.down.output, nanoseconds, [&](int64_t begin, int64_t end, int) {
    for (int64_t index = begin; index < end; ++index) row(index);
  });
}

}  // namespace

void unfold_pixels(const ImageWindows& windows, int64_t first, int64_t count, float* rows) {
  TENON_DISPATCH(unfold_rows)(windows, first, count, rows);
}

bool Filters::suits_winograd(const WindowAxis& down, const WindowAxis& across) const {
  // With fewer channels the transforms take what the product saves. With more, images are small, and the time
  // goes into fetching the larger weights.
  constexpr int64_t kFewestChannels = 32;
  constexpr int64_t kMostPairs = 256 * 256;
  const auto suits = [](const WindowAxis& axis) {
    return axis.kernel == 3 && axis.stride == 1 && axis.dilation == 1;
  };
  const bool pays = std::min(inputs, outputs) >= kFewestChannels && inputs * outputs <= kMostPairs;
  return pays && suits(down) && suits(across);
}

int64_t Filters::packed_floats() const {
  if (method == Method::kDepthwise) return taps * core::round_up(outputs, tile_shape().lanes);
  return method == Method::kWinograd ? kWinogradPoints * packed_size(inputs, outputs)
                                     : packed_size(taps * inputs, outputs);
}

void Filters::pack(const core::Parallel& parallel, core::Workspace& workspace, FilterView weights,
                   float* target) const {
  const TileShape tile = tile_shape();
  if (method == Method::kDepthwise) {
    std::fill_n(target, packed_floats(), 0.0F);
    for (int64_t at = 0; at < outputs * taps; ++at)
      target[at % taps * core::round_up(outputs, tile.lanes) + at / taps] =
          *weights.of_tap(at % taps, at / taps).data;
    return;
  }
  if (method == Method::kWinograd) return pack_winograd(parallel, workspace, *this, weights, target);
  // A window's row has all the channels of one tap before those of the next.
  const int64_t depth = taps * inputs;
  parallel.for_ranges(
      core::divide_up(outputs, tile.columns), static_cast<double>(depth * tile.columns),
      [&](int64_t begin, int64_t end, int) {
        for (int64_t column = begin * tile.columns; column < end * tile.columns; column += tile.columns) {
          const int64_t columns = std::min(tile.columns, outputs - column);
          for (int64_t tap = 0; tap < taps; ++tap) {
            pack_panel(weights.of_tap(tap, column), inputs, columns,
                       target + column * depth + tap * inputs * core::round_up(columns, tile.lanes));
          }
        }
      });
}

void convolve_channels_last(const core::Parallel& parallel, core::Scratch& scratch,
                            const ImageWindows& windows, const Filters& filters, const Epilogue& epilogue) {
  if (filters.method == Filters::Method::kWinograd)
    return convolve_winograd(parallel, scratch, windows, filters, epilogue);
  if (filters.method == Filters::Method::kDepthwise)
    return convolve_depthwise(parallel, windows, filters, epilogue);
  const UnfoldedPixels unfolded(windows);
  const Gemm product{.rows = windows.output_pixels(),
                     .columns = filters.outputs,
                     .depth = filters.taps * filters.inputs,
                     .a = {windows.x, windows.channels},
                     .a_source = windows.is_pointwise() ? nullptr : &unfolded,
                     .packed_b = filters.packed,
                     .c = windows.y,
                     .c_stride = filters.outputs,
                     .epilogue = epilogue,
                     .is_rounded = filters.is_rounded};
  gemm(parallel, scratch, product);
}

void convolve_depthwise(const core::Parallel& parallel, const ImageWindows& windows, const Filters& filters,
                        const Epilogue& epilogue) {
  const Gemm product{.c = windows.y, .c_stride = filters.outputs, .epilogue = epilogue};
  const std::optional<TileEpilogue> last = epilogue.residual == nullptr ? in_tiles(epilogue) : std::nullopt;
  for_output_rows(parallel, windows, [&](int64_t index) {
    TENON_DISPATCH(filter_row)(windows, index, filters.packed, last.value_or(TileEpilogue()));
    if (!last)
      finish_block(product, index * windows.across.output, windows.across.output, 0, filters.outputs);
  });
}

void max_pool_channels_last(const core::Parallel& parallel, const ImageWindows& windows) {
  for_output_rows(parallel, windows, [&](int64_t index) { TENON_DISPATCH(pool_row)(windows, index); });
}

}  // namespace tenon::kernels
#endif
