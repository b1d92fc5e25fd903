#include "kernels/transposed_filters.h"

#include <algorithm>

#include "kernels/gradients.h"

namespace tenon::kernels {
namespace {

/// The mirrored kernel also passes over padding as wide as the image grows, which could be most of its work.
bool suits_mirror(const WindowAxis& axis) {
  constexpr int64_t kMostGrowth = 6;
  return axis.stride == 1 && axis.extent() - 1 - axis.pad_begin - axis.pad_end <= kMostGrowth;
}

WindowAxis mirrored(WindowAxis axis) {
  std::swap(axis.input, axis.output);
  axis.pad_begin = axis.extent() - 1 - axis.pad_begin;
  axis.pad_end = axis.output + axis.extent() - 1 - axis.input - axis.pad_begin;
  return axis;
}

void fill_pixels(float* target, int64_t count, int64_t channels, const float* bias) {
  if (bias == nullptr) std::fill_n(target, count * channels, 0.0F);
  for (int64_t i = 0; bias != nullptr && i < count; ++i) std::copy_n(bias, channels, target + i * channels);
}

}  // namespace

TransposedFilters::TransposedFilters(const Filters& forward, const WindowAxis& down, const WindowAxis& across)
    : forward_(forward),
      is_convolution_(forward.method != Filters::Method::kDepthwise && suits_mirror(down) &&
                      suits_mirror(across)),
      mirrored_{forward.method, forward.inputs, forward.outputs, forward.taps} {}

int64_t TransposedFilters::packed_floats() const {
  return forward_.method == Filters::Method::kDepthwise ? forward_.packed_floats()
                                                        : mirrored_.packed_floats();
}

void TransposedFilters::pack(const core::Parallel& parallel, core::Workspace& workspace, const float* weights,
                             float* target) const {
  const int64_t taps = forward_.taps;
  const int64_t depth = forward_.inputs * taps;
  if (forward_.method == Filters::Method::kDepthwise)
    return forward_.pack(parallel, workspace, forward_.as_stored(weights), target);
  if (is_convolution_)
    return mirrored_.pack(parallel, workspace, {weights + taps - 1, taps, depth, -1}, target);
  for (int64_t tap = 0; tap < taps; ++tap) {
    pack_matrix(parallel, {weights + tap, depth, taps}, forward_.outputs, forward_.inputs,
                target + tap * (packed_floats() / taps));
  }
}

// Adds to some pixels of one row. One tap takes neighbours to evenly spaced pixels, so each tap is a product.
void TransposedFilters::spread(const ImageWindows& w, int64_t row, Interval pixels, const float* packed,
                               const float* source, float* target) const {
  const int64_t outputs = forward_.outputs;
  for (int64_t tap = 0; tap < forward_.taps; ++tap) {
    const int64_t reach = row % w.down.input - w.down.position(0, tap / w.across.kernel);
    const int64_t source_row = reach / w.down.stride;
    const int64_t origin = w.across.position(0, tap % w.across.kernel) - pixels.begin;
    const Interval columns = steps_inside(origin, w.across.stride, w.across.output, pixels.size());
    if (reach < 0 || reach % w.down.stride != 0 || source_row >= w.down.output || columns.size() == 0)
      continue;
    const int64_t first = (row / w.down.input * w.down.output + source_row) * w.across.output + columns.begin;
    const Gemm product{.rows = columns.size(),
                       .columns = w.channels,
                       .depth = outputs,
                       .a = {source + first * outputs, outputs},
                       .packed_b = packed + tap * (packed_floats() / forward_.taps),
                       .c = target + (origin + columns.begin * w.across.stride) * w.channels,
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

void TransposedFilters::convolve(const core::Parallel& parallel, core::Scratch& scratch,
                                 const ImageWindows& w, const float* packed, const float* source,
                                 float* target, const float* bias) const {
  if (is_convolution_) {
    Filters filters = mirrored_;
    filters.packed = packed;
    return convolve_channels_last(
        parallel, scratch, {w.batch, forward_.outputs, mirrored(w.down), mirrored(w.across), source, target},
        filters, {.column_bias = bias});
  }
  if (w.across.input == 0) return;
  // A long row is cut into stretches that stay in the cache from one tap to the next.
  constexpr int64_t kSourcePixels = 96;
  const int64_t length =
      core::divide_up(w.across.input, core::divide_up(w.across.input, kSourcePixels * w.across.stride));
  const int64_t stretches = core::divide_up(w.across.input, length);
  const double nanoseconds = 0.01 * static_cast<double>(core::divide_up(length, w.across.stride)) *
                             static_cast<double>(packed_floats() + 1000);
  parallel.for_ranges(w.batch * w.down.input * stretches, nanoseconds, [&](int64_t begin, int64_t end, int) {
    for (int64_t task = begin; task < end; ++task) {
      const int64_t row = task / stretches;
      const int64_t left = task % stretches * length;
      const Interval pixels{left, std::min(w.across.input, left + length)};
      float* const first = target + (row * w.across.input + left) * w.channels;
      fill_pixels(first, pixels.size(), w.channels, bias);
      spread(w, row, pixels, packed, source, first);
    }
  });
}

}  // namespace tenon::kernels
