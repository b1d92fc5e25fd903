// A convolution is the product of its weights and the unfolded input, with a column for each output position.
// That matrix never exists: each panel of it is packed straight from the input.

#include "kernels/convolution.h"

#include <algorithm>

#include "kernels/depthwise.h"
#include "kernels/window_runs.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/convolution.cpp"
#include <hwy/foreach_target.h>

#include "kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tenon::kernels::HWY_NAMESPACE {

void unfold_panel(const WindowAxes& axes, const float* x, const PanelBounds& bounds, float* panel) {
  const int64_t taps = product_of(axes, &WindowAxis::kernel);
  const int64_t plane = product_of(axes, &WindowAxis::input);
  const int64_t stride = axes.back().stride;
  const int64_t width = core::round_up(bounds.columns, kLanes);
  for (int64_t at = 0; at < bounds.depth * width; at += kLanes) store(splat(0), panel + at);
  // Every channel has the same runs, so they are found once for each tap.
  for (int64_t first = 0; first < std::min(taps, bounds.depth); ++first) {
    const int64_t k = bounds.first_row + first;
    for_tap_runs(axes, k % taps, {bounds.first_column, bounds.first_column + bounds.columns},
                 [&](TapRun run) HWY_ATTR {
                   int64_t source = k / taps * plane + run.input;
                   for (int64_t row = first; row < bounds.depth; row += taps, source += plane)
                     copy_every(stride, x + source, run.length,
                                panel + row * width + run.output - bounds.first_column);
                 });
  }
}

}  // namespace tenon::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tenon::kernels {
namespace {

class UnfoldedInput final : public PanelSource {
 public:
  explicit UnfoldedInput(const WindowAxes& axes) : axes_(axes) {}

  void pack(const Gemm& product, const PanelBounds& bounds, float* panel) const override {
    TENON_DISPATCH(unfold_panel)(axes_, product.b.data, bounds, panel);
  }

 private:
  const WindowAxes& axes_;
};

bool is_pointwise(const WindowAxis& axis) {
  return axis.kernel == 1 && axis.stride == 1 && axis.pad_begin == 0 && axis.pad_end == 0;
}

}  // namespace

void convolve(const core::Parallel& parallel, core::Scratch& scratch, const Convolution& convolution) {
  const Convolution& c = convolution;
  if (try_depthwise(parallel, scratch, c)) return;
  const int64_t input_plane = product_of(c.axes, &WindowAxis::input);
  const int64_t output_plane = product_of(c.axes, &WindowAxis::output);
  const int64_t depth = c.inputs * product_of(c.axes, &WindowAxis::kernel);
  const UnfoldedInput unfolded(c.axes);
  const PanelSource* const source = std::ranges::all_of(c.axes, is_pointwise) ? nullptr : &unfolded;
  gemm_batch(parallel, scratch, c.batch * c.groups, [&](int64_t index) {
    const int64_t first_channel = index % c.groups * c.outputs;
    const int64_t first_output = index * c.outputs * output_plane;
    return Gemm{.rows = c.outputs,
                .columns = output_plane,
                .depth = depth,
                .a = {c.weights + first_channel * depth, depth},
                .b = {c.x + index * c.inputs * input_plane, input_plane},
                .b_source = source,
                .c = c.y + first_output,
                .c_stride = output_plane,
                .epilogue = c.epilogue_at(first_channel, first_output)};
  });
}

}  // namespace tenon::kernels
#endif
