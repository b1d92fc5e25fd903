// Convolution and pooling of images that are [batch, height, width, channels], or signals that have no
// height. Only the layout pass makes these.

#include "kernels/channels_last.h"

#include "graph/registry.h"
#include "ops/common/slices.h"
#include "ops/convolution/window.h"
#include "ops/elementwise/activation.h"
#include "ops/elementwise/arithmetic.h"

namespace tenon::core {
namespace {

/// Throws unless the input has one spatial axis or two.
Dims as_channels_first(const ShapeContext& context, int input) {
  const Dims shape = context.shape(input);
  require(shape.size() == 3 || shape.size() == 4, "input {} must have rank 3 or 4, got shape {}", input,
          shape);
  return with_axis(shape.slice(0, shape.size() - 1), 1, shape.back());
}

Dims as_channels_last(const Dims& shape) {
  return with_axis(without_axis(shape, 1), shape.size() - 1, shape[1]);
}

kernels::ImageWindows windows_over(const Window& window, const Shape& kernel, const Tensor& x, Tensor& y) {
  const WindowAxes axes = window.axes(x.shape().slice(1, x.rank() - 1), kernel);
  return {x.dim(0),    x.dim(-1),       axes.size() == 2 ? axes[0] : WindowAxis(),
          axes.back(), x.data<float>(), y.data<float>()};
}

Shape kernel_of(const Tensor& weights) { return weights.shape().slice(2, weights.rank()); }

/// As Tenon's Conv. The weights are constant and laid out as ONNX has them, in one group or one for each
/// channel.
class ChannelsLastConv final : public Operator {
 public:
  explicit ChannelsLastConv(NodeSpec& spec)
      : window_(spec), groups_(read_groups(spec)), activation_(read_fused_activation(spec)) {}

  void infer(ShapeContext& context) const override {
    context.set_type(0, context.common_type({}, {kFloat32}));
    context.set_shape(0, Dims::filled(context.shape(kX).size(), Dim::unknown()));
    const Dims shape = own_shape(context);
    if (context.has_input(kBias)) context.require_shape(kBias, {shape.back()});
    context.set_shape(
        0, context.has_input(kResidual) ? broadcast(shape, context.shape(kResidual, shape.size())) : shape);
  }

  void pack(PackContext& context) override {
    using enum kernels::Filters::Method;
    const Tensor& given = *context.constant(kWeights);
    const Shape kernel = kernel_of(given);
    window_.check(kernel.size(), to_dims(kernel));
    filters_ = {groups_ > 1 ? kDepthwise : kProduct, given.dim(0), given.dim(1),
                product(kernel, 0, kernel.size())};
    if (groups_ == 1 && kernel.size() == 2 &&
        filters_.suits_winograd(window_.stated_axis(0, kernel[0]), window_.stated_axis(1, kernel[1])))
      filters_.method = kWinograd;
    packed_ = context.pack(
        kWeights, text("filters {}", static_cast<int>(filters_.method)), [&](const Tensor& weights) {
          Tensor packed = context.allocate(kFloat32, {filters_.packed_floats()});
          Workspace workspace(context.account());
          filters_.pack(context.parallel(), workspace, weights.data<float>(), packed.data<float>());
          return packed;
        });
    filters_.packed = packed_.data<float>();
  }

  void run(RunContext& context) const override {
    if (filters_.packed == nullptr) fail(ErrorCode::kUnsupported, "it can't be called by itself");
    const Shape shape = to_shape(own_shape(context.shapes()));
    const Tensor* const residual = context.has_input(kResidual) ? &context.input(kResidual) : nullptr;
    const bool is_fused = residual == nullptr || residual->shape() == shape;
    Tensor& y = context.output(0);
    Tensor sums = is_fused ? y : context.temporary(kFloat32, shape);
    kernels::convolve_channels_last(
        context.parallel(), context.scratch(),
        windows_over(window_, kernel_of(context.input(kWeights)), context.input(kX), sums), filters_,
        {.column_bias = context.has_input(kBias) ? context.input(kBias).data<float>() : nullptr,
         .activation = is_fused ? activation_ : kernels::Unary(),
         .residual = is_fused && residual != nullptr ? residual->data<float>() : nullptr,
         .adds_residual_first = true});
    if (is_fused) return;
    apply_arithmetic(context.parallel(), kernels::Binary::kAdd, sums, *residual, y);
    apply_activation(context.parallel(), activation_, y, y);
  }

 private:
  enum Input : uint8_t { kX, kWeights, kBias, kResidual };

  Dims own_shape(const ShapeContext& context) const {
    return as_channels_last(
        window_.convolution_shape(as_channels_first(context, kX), context.shape(kWeights), groups_));
  }

  Window window_;
  int64_t groups_;
  kernels::Unary activation_;
  kernels::Filters filters_;
  Tensor packed_;
};

class ChannelsLastMaxPool final : public Operator {
 public:
  explicit ChannelsLastMaxPool(NodeSpec& spec) : window_(spec, spec.flag("ceil_mode", false)) {
    spec.required<Ints>("kernel_shape");
    spec.ignore("storage_order");
  }

  void infer(ShapeContext& context) const override {
    context.set_type(0, context.type(0, {kFloat32}));
    const Dims x = as_channels_first(context, 0);
    context.set_shape(0, Dims::filled(x.size(), Dim::unknown()));
    Dims shape = x.slice(0, 2);
    shape.append(window_.output_sizes(spatial_sizes(x), to_dims(window_.kernel_shape())));
    context.set_shape(0, as_channels_last(shape));
  }

  void run(RunContext& context) const override {
    kernels::max_pool_channels_last(context.parallel(), windows_over(window_, window_.kernel_shape(),
                                                                     context.input(0), context.output(0)));
  }

 private:
  Window window_;
};

}  // namespace

void add_channels_last(Registry& registry) {
  registry.add<ChannelsLastConv>("ChannelsLastConv", {.domain = kTenonDomain, .inputs = {2, 4}});
  registry.add<ChannelsLastMaxPool>("ChannelsLastMaxPool", {.domain = kTenonDomain});
}

}  // namespace tenon::core
