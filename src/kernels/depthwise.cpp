// A channel is copied with its padding, split into one plane for each phase of the strides. Every tap then
// reads consecutive floats, at a fixed offset from the output's position.

#include "kernels/depthwise.h"

#include <algorithm>

#include "kernels/epilogue.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/depthwise.cpp"
#include <hwy/foreach_target.h>

#include "kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tenon::kernels::HWY_NAMESPACE {

struct Phases {
  explicit Phases(const WindowAxes& axes)
      : down(axes.size() == 2 ? axes[0] : WindowAxis()),
        across(axes.back()),
        height(down.output + (down.extent() - 1) / down.stride),
        width(across.output + (across.extent() - 1) / across.stride) {}

  /// The place of a position in the padded channel.
  int64_t offset(int64_t row, int64_t column) const {
    const int64_t phase = row % down.stride * across.stride + column % across.stride;
    return (phase * height + row / down.stride) * width + column / across.stride;
  }

  WindowAxis down;
  WindowAxis across;
  int64_t height;
  int64_t width;
};

/// Writes the same places for every channel, so the padding stays zero.
void spread_channel(const Phases& phases, const float* x, float* padded) {
  const WindowAxis& down = phases.down;
  const WindowAxis& across = phases.across;
  for (int64_t row_phase = 0; row_phase < down.stride; ++row_phase) {
    const Interval rows = steps_inside(row_phase - down.pad_begin, down.stride, phases.height, down.input);
    for (int64_t column_phase = 0; column_phase < across.stride; ++column_phase) {
      const Interval columns =
          steps_inside(column_phase - across.pad_begin, across.stride, phases.width, across.input);
      float* const plane = padded + phases.offset(row_phase, column_phase) + columns.begin;
      const int64_t left = across.position(columns.begin, 0) + column_phase;
      for (int64_t row = rows.begin; row < rows.end && columns.size() > 0; ++row) {
        copy_every(across.stride, x + (down.position(row, 0) + row_phase) * across.input + left,
                   columns.size(), plane + row * phases.width);
      }
    }
  }
}

/// Several rows at once, which share each weight and hide the latency of each other's sums.
template <int Rows>
HWY_INLINE void filter_rows(const Phases& phases, std::span<const int64_t> taps, const float* weights,
                            const float* padded, float* y) {
  const int64_t width = phases.width;
  const int64_t length = phases.across.output;
  for_vectors(length, [=](int64_t at, int64_t count) HWY_ATTR {
    Vec sums[Rows];
#pragma GCC unroll 4
    for (int row = 0; row < Rows; ++row) sums[row] = splat(0);
    for (size_t tap = 0; tap < taps.size(); ++tap) {
      const Vec weight = splat(weights[tap]);
      const float* const source = padded + taps[tap] + at;
#pragma GCC unroll 4
      for (int row = 0; row < Rows; ++row)
        sums[row] = hn::MulAdd(weight, load(source + row * width), sums[row]);
    }
#pragma GCC unroll 4
    for (int row = 0; row < Rows; ++row) store_first(sums[row], y + row * length + at, count);
  });
}

void filter_channel(const Phases& phases, std::span<const int64_t> taps, const float* weights,
                    const float* padded, float* y) {
  constexpr int kRows = 4;
  int64_t row = 0;
  for (; row + kRows <= phases.down.output; row += kRows)
    filter_rows<kRows>(phases, taps, weights, padded + row * phases.width, y + row * phases.across.output);
  for (; row < phases.down.output; ++row)
    filter_rows<1>(phases, taps, weights, padded + row * phases.width, y + row * phases.across.output);
}

bool convolve_channels(const core::Parallel& parallel, core::Scratch& scratch, const Convolution& c) {
  const Phases phases(c.axes);
  const int64_t input_plane = phases.down.input * phases.across.input;
  const int64_t output_plane = phases.down.output * phases.across.output;
  const double padded_size = static_cast<double>(phases.height * phases.down.stride) *
                             static_cast<double>(phases.width * phases.across.stride);
  if (padded_size > 16 * static_cast<double>(output_plane + 256)) return false;

  const std::span<int64_t> taps = scratch.take<int64_t>(phases.down.kernel * phases.across.kernel);
  for (int64_t tap = 0; tap < std::ssize(taps); ++tap)
    taps[tap] = phases.offset(tap / phases.across.kernel * phases.down.dilation,
                              tap % phases.across.kernel * phases.across.dilation);
  // The last vector of a row reads on into the next one, and after the last row into the spare vector.
  const int64_t lane_floats = core::round_up(static_cast<int64_t>(padded_size) + kLanes, 16);
  const std::span<float> memory = scratch.take<float>(parallel.lanes() * lane_floats);
  std::ranges::fill(memory, 0);

  const double nanoseconds =
      100 + 0.03 * static_cast<double>(c.outputs * output_plane * (std::ssize(taps) + 8));
  parallel.for_ranges(c.batch * c.groups, nanoseconds, [&](int64_t begin, int64_t end, int lane) HWY_ATTR {
    float* const padded = &memory[lane * lane_floats];
    for (int64_t index = begin; index < end; ++index) {
      spread_channel(phases, c.x + index * input_plane, padded);
      const int64_t first_channel = index % c.groups * c.outputs;
      const int64_t first_output = index * c.outputs * output_plane;
      for (int64_t i = 0; i < c.outputs; ++i)
        filter_channel(phases, taps, c.weights + (first_channel + i) * taps.size(), padded,
                       c.y + first_output + i * output_plane);
      finish_block({.c = c.y + first_output,
                    .c_stride = output_plane,
                    .epilogue = c.epilogue_at(first_channel, first_output)},
                   0, c.outputs, 0, output_plane);
    }
  });
  return true;
}

}  // namespace tenon::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tenon::kernels {

bool try_depthwise(const core::Parallel& parallel, core::Scratch& scratch, const Convolution& convolution) {
  return convolution.inputs == 1 && convolution.groups > 1 && convolution.axes.size() <= 2 &&
         TENON_DISPATCH(convolve_channels)(parallel, scratch, convolution);
}

}  // namespace tenon::kernels
#endif
