#include "kernels/channels_last_gradient.h"

#include <algorithm>
#include <cmath>

#include "kernels/gradients.h"
#include "kernels/winograd.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/channels_last_gradient.cpp"
#include <hwy/foreach_target.h>

#include "kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tenon::kernels::HWY_NAMESPACE {

/// One window. `first` and `target` are at its first pixel that is not padding.
HWY_INLINE void route_to_largest(const ImageWindows& w, int64_t rows, int64_t columns, const float* first,
                                 const float* dy, float* target) {
  const int64_t column_step = w.across.dilation * w.channels;
  const int64_t row_step = w.down.dilation * w.across.input * w.channels;
  const auto for_pixels = [=](const auto& visit) HWY_ATTR {
    for (int64_t row = 0; row < rows; ++row) {
      for (int64_t column = 0; column < columns; ++column) visit(row * row_step + column * column_step);
    }
  };
  for_vectors(w.channels, [=](int64_t at, int64_t count) HWY_ATTR {
    Vec top = splat(-INFINITY);
    for_pixels([&](int64_t offset) HWY_ATTR { top = hn::Max(top, load_first(first + offset + at, count)); });
    Vec left = load_first(dy + at, count);
    for_pixels([&](int64_t offset) HWY_ATTR {
      const auto is_top = load_first(first + offset + at, count) == top;
      float* const to = target + offset + at;
      store_first(load_first(to, count) + hn::IfThenElseZero(is_top, left), to, count);
      left = hn::IfThenZeroElse(is_top, left);
    });
  });
}

void route_image(const ImageWindows& windows, int64_t image, const float* dy, float* dx) {
  const ImageWindows w = windows;
  dy += image * w.down.output * w.across.output * w.channels;
  for (int64_t row = 0; row < w.down.output; ++row) {
    const Interval rows = w.down.taps_inside(row);
    for (int64_t column = 0; column < w.across.output; ++column, dy += w.channels) {
      const Interval columns = w.across.taps_inside(column);
      if (rows.size() == 0 || columns.size() == 0) continue;
      const float* const first =
          w.pixel(image, w.down.position(row, rows.begin), w.across.position(column, columns.begin));
      route_to_largest(w, rows.size(), columns.size(), first, dy, dx + (first - w.x));
    }
  }
}

}  // namespace tenon::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tenon::kernels {
namespace {

void depthwise_filter_gradient(const core::Parallel& parallel, core::Scratch& scratch, const ImageWindows& w,
                               const float* dy, float* gradient) {
  const auto add_row = [&](int64_t index, float* sums, int) {
    const int64_t row = index % w.down.output;
    const Interval rows = w.down.taps_inside(row);
    for (int64_t tap = rows.begin * w.across.kernel; tap < rows.end * w.across.kernel; ++tap) {
      const Interval columns = w.across.outputs_inside(tap % w.across.kernel);
      for (int64_t column = columns.begin; column < columns.end; ++column) {
        add_products(w.pixel(index / w.down.output, w.down.position(row, tap / w.across.kernel),
                             w.across.position(column, tap % w.across.kernel)),
                     dy + (index * w.across.output + column) * w.channels, sums + tap * w.channels,
                     w.channels);
      }
    }
  };
  sum_over_rows(parallel, scratch, w.batch * w.down.output, w.down.kernel * w.across.kernel * w.channels,
                gradient, add_row);
}

}  // namespace

void filter_gradient(const core::Parallel& parallel, core::Scratch& scratch, const ImageWindows& windows,
                     const Filters& filters, const float* dy, float* gradient) {
  if (filters.method == Filters::Method::kDepthwise)
    return depthwise_filter_gradient(parallel, scratch, windows, dy, gradient);
  if (filters.method == Filters::Method::kWinograd)
    return winograd_filter_gradient(parallel, scratch, windows, filters, dy, gradient);
  constexpr int64_t kPixelsAtOnce = 960;
  const int64_t depth = filters.taps * filters.inputs;
  const int64_t pixels = windows.output_pixels();
  float* const rows =
      windows.is_pointwise() ? nullptr : scratch.take<float>(std::min(kPixelsAtOnce, pixels) * depth).data();
  for (int64_t first = 0; first < pixels; first += kPixelsAtOnce) {
    const int64_t count = std::min(kPixelsAtOnce, pixels - first);
    parallel.for_ranges(rows != nullptr ? count : 0, 20 + 0.1 * static_cast<double>(depth),
                        [&](int64_t begin, int64_t end, int) {
                          unfold_pixels(windows, first + begin, end - begin, rows + begin * depth);
                        });
    core::Scratch panels(scratch.workspace());
    gemm(parallel, panels,
         {.rows = filters.outputs,
          .columns = depth,
          .depth = count,
          .a = {dy + first * filters.outputs, 1, filters.outputs},
          .b = {rows != nullptr ? rows : windows.x + first * depth, depth},
          .c = gradient,
          .c_stride = depth,
          .accumulate = first > 0});
  }
}

void max_pool_gradient(const core::Parallel& parallel, const ImageWindows& windows, const float* dy,
                       float* dx) {
  const int64_t floats = windows.down.input * windows.across.input * windows.channels;
  parallel.for_ranges(windows.batch, static_cast<double>(floats), [&](int64_t begin, int64_t end, int) {
    for (int64_t image = begin; image < end; ++image) {
      std::fill_n(dx + image * floats, floats, 0.0F);
      TENON_DISPATCH(route_image)(windows, image, dy, dx);
    }
  });
}

}  // namespace tenon::kernels
#endif
