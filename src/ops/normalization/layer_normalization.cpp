#include "ops/normalization/layer_normalization.h"

#include <cmath>
#include <numeric>

#include "graph/registry.h"
#include "kernels/rows.h"
#include "ops/common/tensors.h"

namespace tenon::core {
namespace {

/// A scale or a bias, as one row for all the rows of x or, if it varies between them, one for each.
class RowParameter {
 public:
  RowParameter(RunContext& context, int input, const Shape& x, int first_axis) {
    if (!context.has_input(input)) return;
    const Tensor& given = context.input(input);
    const int own_outer_axes = given.rank() - (x.size() - first_axis);
    const bool varies = product(given.shape(), 0, own_outer_axes) != 1;
    const Tensor source =
        varies ? given : given.view(given.shape().slice(std::max(own_outer_axes, 0), given.rank()));
    rows_ = expanded(context, widened(context, source), varies ? x : x.slice(first_axis, x.size()));
    stride_ = varies ? product(x, first_axis, x.size()) : 0;
  }

  /// Null if absent.
  template <typename T>
  const T* row(int64_t index) const {
    return rows_.data<T>() + index * stride_;
  }

 private:
  Tensor rows_;
  int64_t stride_ = 0;
};

kernels::RowMoments normalize(float epsilon, const float* scale, const float* bias, const float* x, float* y,
                              int64_t length) {
  return kernels::normalize({.epsilon = epsilon, .scale = scale, .bias = bias}, x, y, length);
}

kernels::RowMoments normalize(float epsilon, const double* scale, const double* bias, const double* x,
                              double* y, int64_t length) {
  const auto size = static_cast<double>(length);
  const double mean = std::accumulate(x, x + length, 0.0) / size;
  const double squares = std::accumulate(x, x + length, 0.0,
                                         [&](double sum, double v) { return sum + (v - mean) * (v - mean); });
  const double inverse_deviation = 1 / std::sqrt(squares / size + epsilon);
  for (int64_t i = 0; i < length; ++i) {
    y[i] = (x[i] - mean) * inverse_deviation * (scale != nullptr ? scale[i] : 1) +
           (bias != nullptr ? bias[i] : 0);
  }
  return {static_cast<float>(mean), static_cast<float>(inverse_deviation)};
}

}  // namespace

LayerNormalization::LayerNormalization(NodeSpec& spec)
    : axis_(spec.integer("axis", -1)),
      epsilon_(spec.number("epsilon", 1e-5F)),
      moment_type_(spec.element_type("stash_type", kFloat32)) {
  require(kFloatTypes.contains(moment_type_), "stash_type must be {}, got {}", kFloatTypes, moment_type_);
}

void LayerNormalization::infer(ShapeContext& context) const {
  context.set_type(0, context.common_type({}, kFloatTypes));
  for (const int output : {1, 2}) context.set_type(output, moment_type_);
  const Dims x = context.shape(kX);
  context.set_shape(0, x);
  Dims moments = x;
  std::fill(moments.begin() + first_axis(x.size()), moments.end(), 1);
  for (const int output : {1, 2}) context.set_shape(output, moments);
  if (context.has_input(kScale)) require_broadcasts_to(context.shape(kScale), x, "the scale");
  if (context.has_input(kBias)) require_broadcasts_to(context.shape(kBias), x, "the bias");
}

void LayerNormalization::run(RunContext& context) const {
  const Tensor& input = context.input(kX);
  const int axis = first_axis(input.rank());
  const int64_t rows = product(input.shape(), 0, axis);
  const int64_t length = product(input.shape(), axis, input.rank());
  const RowParameter scale(context, kScale, input.shape(), axis);
  const RowParameter bias(context, kBias, input.shape(), axis);
  const std::span<kernels::RowMoments> moments = context.scratch<kernels::RowMoments>(rows);

  const auto fill = [&](const Tensor& x, Tensor& y) {
    visit_float(x.type(), [&]<typename T>() {
      context.parallel().for_ranges(
          rows, 30 + 0.2 * static_cast<double>(length), [&](int64_t begin, int64_t end, int) {
            for (int64_t row = begin; row < end; ++row) {
              moments[row] = normalize(epsilon_, scale.row<T>(row), bias.row<T>(row),
                                       x.data<T>() + row * length, y.data<T>() + row * length, length);
            }
          });
    });
  };
  if (const ElementType wide = arithmetic_type(input.type()); wide == input.type()) {
    fill(input, context.output_in_place(0, {kX}));
  } else {
    compute_as(context, 0, wide, [&](Tensor& y) { fill(widened(context, input), y); });
  }

  for (const int output : {1, 2}) {
    if (!context.wants_output(output)) continue;
    compute_as(context, output, kFloat32, [&](Tensor& y) {
      std::ranges::transform(
          moments, y.data<float>(),
          output == 1 ? &kernels::RowMoments::mean : &kernels::RowMoments::inverse_deviation);
    });
  }
}

void add_layer_normalization(Registry& registry) {
  // ONNX Runtime's optimizer wrote this operator into the standard's domain long before opset 17.
  registry.add<LayerNormalization>("LayerNormalization", {.inputs = {1, 3}, .outputs = {1, 3}});
}

}  // namespace tenon::core
