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

WindowAxis mirrored(WindowAxis axis) {
  std::swap(axis.input, axis.output);
  axis.pad_begin = axis.extent() - 1 - axis.pad_begin;
  axis.pad_end = axis.extent() - 1 - axis.pad_end;
  return axis;
}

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

BackwardFilters::BackwardFilters(const Filters& forward, const WindowAxis& down, const WindowAxis& across)
    : forward_(forward),
      is_convolution_(forward.method != Filters::Method::kDepthwise && down.stride == 1 &&
                      across.stride == 1),
      mirrored_{forward.method, forward.inputs, forward.outputs, forward.taps} {}

int64_t BackwardFilters::packed_floats() const {
  return forward_.method == Filters::Method::kDepthwise ? forward_.packed_floats()
                                                        : mirrored_.packed_floats();
}

void BackwardFilters::pack(const core::Parallel& parallel, core::Workspace& workspace, const float* weights,
                           float* target) const {
  const int64_t taps = forward_.taps;
  const int64_t depth = forward_.inputs * taps;
  if (forward_.method == Filters::Method::kDepthwise)
    return forward_.pack(parallel, workspace, forward_.as_stored(weights), target);
  if (is_convolution_)
    return mirrored_.pack(parallel, workspace, {weights + taps - 1, taps, depth, -1}, target);
  for (int64_t tap = 0; tap < taps; ++tap) {
    pack_matrix(parallel, {weights + tap, depth, taps}, forward_.outputs, forward_.inputs,
                target + tap * packed_floats() / taps);
  }
}

// The outputs of one row that read it with one tap read evenly spaced pixels, so each tap is a product.
void BackwardFilters::spread_to_row(const ImageWindows& w, int64_t index, const float* packed,
                                    const float* dy, float* dx) const {
  const int64_t outputs = forward_.outputs;
  float* const target = dx + index * w.across.input * w.channels;
  std::fill_n(target, w.across.input * w.channels, 0.0F);
  for (int64_t tap = 0; tap < forward_.taps; ++tap) {
    const int64_t reach = index % w.down.input - w.down.position(0, tap / w.across.kernel);
    const int64_t row = reach / w.down.stride;
    const Interval columns = w.across.outputs_inside(tap % w.across.kernel);
    if (reach < 0 || reach % w.down.stride != 0 || row >= w.down.output || columns.size() == 0) continue;
    const int64_t first = (index / w.down.input * w.down.output + row) * w.across.output + columns.begin;
    const Gemm product{.rows = columns.size(),
                       .columns = w.channels,
                       .depth = outputs,
                       .a = {dy + first * outputs, outputs},
                       .packed_b = packed + tap * packed_floats() / forward_.taps,
                       .c = target + w.across.position(columns.begin, tap % w.across.kernel) * w.channels,
                       .c_stride = w.across.stride * w.channels,
                       .accumulate = true};
    if (forward_.method != Filters::Method::kDepthwise) {
      gemm_serial(product);
      continue;
    }
    for (int64_t at = 0; at < product.rows; ++at)
      add_products(product.a.at(at, 0), product.packed_b, product.c + at * product.c_stride, w.channels);
  }
}

void BackwardFilters::input_gradient(const core::Parallel& parallel, core::Scratch& scratch,
                                     const ImageWindows& w, const float* packed, const float* dy,
                                     float* dx) const {
  if (is_convolution_) {
    Filters filters = mirrored_;
    filters.packed = packed;
    convolve_channels_last(parallel, scratch,
                           {w.batch, forward_.outputs, mirrored(w.down), mirrored(w.across), dy, dx}, filters,
                           {});
    return;
  }
  const double nanoseconds = 0.01 * static_cast<double>(w.across.output * (packed_floats() + 1000));
  parallel.for_ranges(w.batch * w.down.input, nanoseconds, [&](int64_t begin, int64_t end, int) {
    for (int64_t index = begin; index < end; ++index) spread_to_row(w, index, packed, dy, dx);
  });
}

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
