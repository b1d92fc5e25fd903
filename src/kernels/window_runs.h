#pragma once

#include "kernels/window_axis.h"

namespace tenon::kernels {

/// A stretch of one row of outputs for which a tap is not in the padding. Offsets are within a plane, and
/// the inputs are the last axis's stride apart.
struct TapRun {
  std::int64_t tap;
  std::int64_t output;
  std::int64_t input;
  std::int64_t length;
};

/// Calls `visit(run)` for each run of a tap among `outputs`. Taps and outputs are numbered in row-major
/// order.
template <typename Visit>
void for_tap_runs(const WindowAxes& axes, std::int64_t tap, Interval outputs, const Visit& visit) {
  const int last = axes.size() - 1;
  const WindowAxis& along = axes[last];
  const Interval inside = along.outputs_inside(tap % along.kernel);
  const std::int64_t first_row = outputs.begin / along.output;
  std::array<std::int64_t, core::kMaxRank> taps{};
  std::array<std::int64_t, core::kMaxRank> index{};
  for (std::int64_t axis = last - 1, rest_tap = tap / along.kernel, rest_row = first_row; axis >= 0; --axis) {
    taps[axis] = rest_tap % axes[axis].kernel;
    index[axis] = rest_row % axes[axis].output;
    rest_tap /= axes[axis].kernel;
    rest_row /= axes[axis].output;
  }
  const std::int64_t origin = along.position(0, tap % along.kernel);
  for (std::int64_t start = first_row * along.output; start < outputs.end; start += along.output) {
    const std::int64_t begin = std::max(inside.begin, outputs.begin - start);
    const std::int64_t end = std::min(inside.end, outputs.end - start);
    bool is_inside = begin < end;
    std::int64_t row = 0;
    for (int axis = 0; is_inside && axis < last; ++axis) {
      const std::int64_t position = axes[axis].position(index[axis], taps[axis]);
      is_inside = position >= 0 && position < axes[axis].input;
      row = row * axes[axis].input + position;
    }
    if (is_inside)
      visit(TapRun{tap, start + begin, row * along.input + origin + begin * along.stride, end - begin});
    for (int axis = last - 1; axis >= 0 && ++index[axis] == axes[axis].output; --axis) index[axis] = 0;
  }
}

}  // namespace tenon::kernels
