#include "ops/convolution/unfold.h"

#include "ops/common/slices.h"
#include "ops/common/wrapping.h"

namespace tenon::core {

using kernels::WindowAxis;

PlaneRuns::PlaneRuns(RunContext& context, const WindowAxes& axes)
    : taps(product_of(axes, &WindowAxis::kernel)),
      input_size(product_of(axes, &WindowAxis::input)),
      output_size(product_of(axes, &WindowAxis::output)),
      stride_(axes.back().stride) {
  if (output_size == 0) return;
  const std::span<TapRun> room =
      context.scratch<TapRun>(checked_multiply(taps, output_size / axes.back().output));
  size_t count = 0;
  for (int64_t tap = 0; tap < taps; ++tap)
    for_tap_runs(axes, tap, {0, output_size}, [&](const TapRun& run) { room[count++] = run; });
  runs_ = room.first(count);
}

void PlaneRuns::for_planes(const Parallel& parallel, int64_t count, FunctionRef<void(int64_t)> visit) const {
  const double nanoseconds = 10 + 2 * static_cast<double>(runs_.size()) +
                             0.3 * static_cast<double>(taps) * static_cast<double>(output_size);
  parallel.for_ranges(count, nanoseconds, [&](int64_t begin, int64_t end, int) {
    for (int64_t plane = begin; plane < end; ++plane) visit(plane);
  });
}

Tensor unfolded(RunContext& context, const PlaneRuns& runs, const Tensor& planes, int64_t count,
                const void* padding) {
  Tensor rows = context.temporary(planes.type(), {checked_multiply(count, runs.taps), runs.output_size});
  fill(context.parallel(), rows, padding);
  visit_type<uint8_t, int8_t, float, double>(planes.type(), [&]<typename T>() {
    runs.for_planes(context.parallel(), count, [&](int64_t plane) {
      runs.for_each([from = planes.data<T>() + plane * runs.input_size,
                     to = rows.data<T>() + plane * runs.taps * runs.output_size,
                     width = runs.output_size](int64_t tap, int64_t output, int64_t input) {
        to[tap * width + output] = from[input];
      });
    });
  });
  return rows;
}

void fold_into(const Parallel& parallel, const PlaneRuns& runs, const Tensor& rows, Tensor& y) {
  y.clear();
  visit_arithmetic(y.type(), [&]<typename T>() {
    runs.for_planes(parallel, y.size() / runs.input_size, [&](int64_t plane) {
      runs.for_each([from = rows.data<T>() + plane * runs.taps * runs.output_size,
                     to = y.data<T>() + plane * runs.input_size,
                     width = runs.output_size](int64_t tap, int64_t output, int64_t input) {
        to[input] = wrapping_add(to[input], from[tap * width + output]);
      });
    });
  });
}

}  // namespace tenon::core
