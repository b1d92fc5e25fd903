#include "ops/image/resampler.h"

#include <algorithm>
#include <cmath>

#include "ops/common/map_elements.h"
#include "ops/common/slices.h"
#include "ops/common/tensors.h"

namespace tenon::core {

/// For each output, `taps` inputs and their weights.
struct Resampler::Filter {
  template <typename T>
  void apply(RunContext& context, const Tensor& x, int axis, Tensor& y) const {
    const Tensor narrow = converted(context, weights, x.type());
    const AxisSplit from(x.shape(), axis);
    const int64_t outputs = y.dim(axis);
    context.parallel().for_ranges(
        from.outer * outputs, static_cast<double>(taps * (4 + from.inner)) / 4,
        [&](int64_t begin, int64_t end, int) {
          const T* source = x.data<T>() + begin / outputs * from.length * from.inner;
          for (int64_t row = begin, output = begin % outputs; row < end; ++row) {
            T* const to = y.data<T>() + row * from.inner;
            const T* const weight = narrow.data<T>() + output * taps;
            const int64_t* const index = &indices[output * taps];
            if (from.inner == 1) {
              T sum = 0;
              for (int64_t tap = 0; tap < taps; ++tap) sum += weight[tap] * source[index[tap]];
              *to = sum;
            } else {
              std::fill_n(to, from.inner, 0);
              for (int64_t tap = 0; tap < taps; ++tap) {
                std::transform(to, to + from.inner, source + index[tap] * from.inner, to,
                               [w = weight[tap]](T sum, T v) { return sum + w * v; });
              }
            }
            if (++output == outputs) {
              output = 0;
              source += from.length * from.inner;
            }
          }
        });
  }

  int64_t taps;
  std::span<int64_t> indices;
  Tensor weights;
};

Resampler::Resampler(NodeSpec& spec)
    : interpolation_(spec.choice<Interpolation>("mode", {{"nearest", Interpolation::kNearest},
                                                         {"linear", Interpolation::kLinear},
                                                         {"bilinear", Interpolation::kLinear},
                                                         {"cubic", Interpolation::kCubic}})),
      cubic_coefficient_(spec.number("cubic_coeff_a", -0.75F)),
      extrapolation_value_(spec.number("extrapolation_value", 0)),
      excludes_outside_(spec.flag("exclude_outside", false)),
      antialiases_(spec.flag("antialias", false)) {
  if (spec.opset() < 11) return;
  using enum Mapping;
  mapping_ =
      spec.choice<Mapping>("coordinate_transformation_mode", {{"half_pixel", kHalfPixel},
                                                              {"half_pixel_symmetric", kSymmetricHalfPixel},
                                                              {"pytorch_half_pixel", kTorchHalfPixel},
                                                              {"tf_half_pixel_for_nn", kTensorFlowHalfPixel},
                                                              {"align_corners", kCorners},
                                                              {"asymmetric", kAsymmetric},
                                                              {"tf_crop_and_resize", kCrop}});
  using enum Rounding;
  rounding_ = spec.choice<Rounding>(
      "nearest_mode",
      {{"round_prefer_floor", kHalfDown}, {"round_prefer_ceil", kHalfUp}, {"floor", kDown}, {"ceil", kUp}});
}

float Resampler::position(const ResizedAxis& axis, int64_t index) const {
  const auto at = static_cast<float>(index);
  const auto input = static_cast<float>(axis.input);
  const auto output = static_cast<float>(axis.output);
  const float half_pixel = (at + 0.5F) / axis.scale - 0.5F;
  switch (mapping_) {
    case Mapping::kHalfPixel: return half_pixel;
    case Mapping::kSymmetricHalfPixel: {
      // From the centres, and by the sizes if the scale is their ratio, so that a whole position comes out
      // whole.
      const float from_centre = at + 0.5F - output / 2;
      return (axis.scale == output / input ? from_centre * input / output : from_centre / axis.scale) +
             (input - 1) / 2;
    }
    case Mapping::kTorchHalfPixel: return axis.output > 1 ? half_pixel : 0;
    case Mapping::kTensorFlowHalfPixel: return (at + 0.5F) / axis.scale;
    case Mapping::kCorners: return axis.output > 1 ? at * (input - 1) / (output - 1) : 0;
    case Mapping::kAsymmetric: return at / axis.scale;
    case Mapping::kCrop: break;
  }
  if (axis.output == 1) return (axis.crop_begin + axis.crop_end) / 2 * (input - 1);
  return axis.crop_begin * (input - 1) + at * (axis.crop_end - axis.crop_begin) * (input - 1) / (output - 1);
}

std::span<int64_t> Resampler::nearest_indices(RunContext& context, const ResizedAxis& axis) const {
  const std::span<int64_t> indices = context.scratch<int64_t>(axis.output);
  const bool rounds_up =
      rounding_ == Rounding::kUp || (rounding_ == Rounding::kTowardsTheLarger && axis.scale < 1);
  for (int64_t index = 0; index < axis.output; ++index) {
    const double at = position(axis, index);
    const double whole = rounding_ == Rounding::kHalfDown ? std::ceil(at - 0.5)
                         : rounding_ == Rounding::kHalfUp ? std::floor(at + 0.5)
                         : rounds_up                      ? std::ceil(at)
                                                          : std::floor(at);
    indices[index] = std::clamp<int64_t>(truncate_to<int64_t>(whole), 0, axis.input - 1);
  }
  return indices;
}

Resampler::Filter Resampler::filter(RunContext& context, const ResizedAxis& axis) const {
  // Antialiasing widens the kernel by as much as the axis shrinks.
  const double squeeze = antialiases_ ? std::min(axis.scale, 1.0F) : 1;
  const auto reach =
      static_cast<int64_t>(std::ceil((interpolation_ == Interpolation::kCubic ? 2 : 1) / squeeze));
  Filter result{2 * reach, context.scratch<int64_t>(checked_multiply(axis.output, 2 * reach)),
                context.temporary(kFloat64, {axis.output, 2 * reach})};
  for (int64_t output = 0; output < axis.output; ++output) {
    const double at = position(axis, output);
    const int64_t first =
        std::clamp<int64_t>(truncate_to<int64_t>(std::floor(at)), -1, axis.input) - reach + 1;
    const std::span<double> weights =
        result.weights.elements<double>().subspan(output * result.taps, result.taps);
    double total = 0;
    for (int64_t tap = 0; tap < result.taps; ++tap) {
      const int64_t index = result.indices[output * result.taps + tap] =
          std::clamp<int64_t>(first + tap, 0, axis.input - 1);
      const double distance = std::abs(at - static_cast<double>(first + tap)) * squeeze;
      const double weight = interpolation_ == Interpolation::kCubic
                                ? cubic_weight(distance, cubic_coefficient_)
                                : std::max(1 - distance, 0.0);
      total += weights[tap] = excludes_outside_ && index != first + tap ? 0 : weight;
    }
    for (double& weight : weights) weight /= total != 0 ? total : 1;
  }
  return result;
}

void Resampler::extrapolate(RunContext& context, std::span<const ResizedAxis> axes, Tensor& y) const {
  for (int axis = 0; axis < y.rank(); ++axis) {
    if (axes[axis].is_unchanged()) continue;
    Tensor value = context.temporary(kFloat32, resized(y.shape(), axis, 1));
    fill(context.parallel(), value, &extrapolation_value_);
    value = converted(context, value, y.type());
    for (int64_t index = 0; index < y.dim(axis); ++index) {
      const float at = position(axes[axis], index);
      if (!(at >= 0 && at <= static_cast<float>(axes[axis].input - 1)))
        copy_slices(context.parallel(), axis, value, 0, y, index, 1);
    }
  }
}

Tensor Resampler::resize(RunContext& context, const Tensor& x, std::span<const ResizedAxis> axes) const {
  // Axes that shrink go first, and of the others the last, whose loop is the slowest.
  Shape order;
  for (const bool shrinks : {true, false}) {
    for (int axis = x.rank() - 1; axis >= 0; --axis) {
      if (!axes[axis].is_unchanged() && (axes[axis].output < axes[axis].input) == shrinks)
        order.push_back(axis);
    }
  }
  if (order.empty()) return x;

  const bool is_narrow = x.type() != kFloat64 && (x.element_size() < 4 || x.type() == kFloat32);
  Tensor y = interpolates() ? converted(context, x, is_narrow ? kFloat32 : kFloat64) : x;
  for (const int64_t each : order) {
    const int axis = static_cast<int>(each);
    Tensor next = context.temporary(y.type(), resized(y.shape(), axis, axes[axis].output));
    if (interpolates()) {
      visit_float(y.type(),
                  [&]<typename T>() { filter(context, axes[axis]).apply<T>(context, y, axis, next); });
    } else {
      gather_slices(context.parallel(), axis, y, nearest_indices(context, axes[axis]), next);
    }
    y = next;
  }
  if (crops()) extrapolate(context, axes, y);
  if (!interpolates() || !kIntegerTypes.contains(x.type())) return converted(context, y, x.type());

  const auto [low, high] = integer_range(x.type());
  Tensor whole = context.temporary(x.type(), y.shape());
  map_elements<double, double>(context.parallel(), {&y}, whole, 2,
                               [=](double v) { return std::clamp(std::rint(v), low, high); });
  return whole;
}

Tensor Resampler::resize_backwards(RunContext& context, Tensor result,
                                   std::span<const ResizedAxis> axes) const {
  for (int axis = 0; axis < result.rank(); ++axis) {
    if (axes[axis].is_unchanged()) continue;
    const Filter used =
        interpolates() ? filter(context, axes[axis]) : Filter{1, nearest_indices(context, axes[axis])};
    const AxisSplit from(result.shape(), axis);
    Tensor sums = context.temporary(kFloat32, resized(result.shape(), axis, axes[axis].input));
    sums.clear();
    const auto spread_plane = [&](int64_t outer) {
      for (int64_t at = 0; at < from.length * used.taps; ++at) {
        const auto weight = static_cast<float>(interpolates() ? used.weights.data<double>()[at] : 1);
        float* const to = sums.data<float>() + (outer * axes[axis].input + used.indices[at]) * from.inner;
        std::transform(to, to + from.inner,
                       result.data<float>() + (outer * from.length + at / used.taps) * from.inner, to,
                       [=](float sum, float v) { return sum + weight * v; });
      }
    };
    context.parallel().for_ranges(from.outer,
                                  static_cast<double>(from.length * used.taps * (8 + from.inner)) / 4,
                                  [&](int64_t begin, int64_t end, int) {
                                    for (int64_t outer = begin; outer < end; ++outer) spread_plane(outer);
                                  });
    result = sums;
  }
  return result;
}

}  // namespace tenon::core
