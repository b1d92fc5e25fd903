#pragma once

#include "graph/run_context.h"
#include "kernels/window_runs.h"

namespace tenon::core {

using kernels::TapRun;
using kernels::WindowAxes;

/// The runs of every tap over one plane, in the order of the taps. They hold for every channel.
class PlaneRuns {
 public:
  PlaneRuns(RunContext& context, const WindowAxes& axes);

  /// Calls `visit(tap, output offset, input offset)` wherever a tap is not in the padding.
  template <typename Visit>
  void for_each(const Visit& visit) const {
    // A constant stride lets the compiler vectorize.
    const auto with_stride = [&](auto stride) {
      for (const TapRun run : runs_) {
        for (int64_t i = 0; i < run.length; ++i) visit(run.tap, run.output + i, run.input + i * stride);
      }
    };
    if (stride_ == 1) return with_stride(std::integral_constant<int64_t, 1>());
    if (stride_ == 2) return with_stride(std::integral_constant<int64_t, 2>());
    return with_stride(stride_);
  }

  /// Calls `visit(plane)` for each of `count` planes, in parallel.
  void for_planes(const Parallel& parallel, int64_t count, FunctionRef<void(int64_t)> visit) const;

  const int64_t taps;
  const int64_t input_size;
  const int64_t output_size;

 private:
  std::span<const TapRun> runs_;
  int64_t stride_;
};

/// Turns planes of inputs into a row for each plane and tap, with a column for each output. Where a tap is in
/// the padding, it gets the element at `padding`.
Tensor unfolded(RunContext& context, const PlaneRuns& runs, const Tensor& planes, int64_t count,
                const void* padding);

/// The opposite, for an arithmetic type: fills each plane of `y` with the sum of what its rows have for a
/// place.
void fold_into(const Parallel& parallel, const PlaneRuns& runs, const Tensor& rows, Tensor& y);

}  // namespace tenon::core
