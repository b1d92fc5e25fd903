// Convolution and pooling of images that are [batch, height, width, channels]. Only the layout pass makes these.

#include "kernels/channels_last.h"

#include "graph/registry.h"
#include "ops/convolution/window.h"
#include "ops/elementwise/activation.h"
#include "ops/elementwise/arithmetic.h"

namespace tenon::core {
namespace {

Dims as_channels_first(const Dims& shape) { return {shape[0], shape[3], shape[1], shape[2]}; }
Dims as_channels_last(const Dims& shape) { return {shape[0], shape[2], shape[3], shape[1]}; }

kernels::ImageWindows windows_over(const Window& window, const Shape& kernel, const Tensor& x, Tensor& y) {
  const WindowAxes axes = window.axes(x.shape().slice(1, 3), kernel);
  return {x.dim(0), x.dim(3), axes[0], axes[1], x.data<float>(), y.data<float>()};
}

/// As Tenon's Conv. The weights are constant and laid out as ONNX has them, in one group or one for each channel.
class ChannelsLastConv final : public Operator {
 public:
  explicit ChannelsLastConv(NodeSpec& spec)
      : window_(spec), groups_(read_groups(spec)), activation_(read_fused_activation(spec)) {}

  void infer(ShapeContext& context) const override {
    context.set_type(0, context.common_type({}, {kFloat32}));
    context.set_shape(0, Dims::filled(4, Dim::unknown()));
    const Dims shape = own_shape(context);
    if (context.has_input(kBias)) context.require_shape(kBias, {shape[3]});
    context.set_shape(0, context.has_input(kResidual) ? broadcast(shape, context.shape(kResidual, 4)) : shape);
  }

  void pack(PackContext& context) override {
    using enum kernels::Filters::Method;
    const Tensor& given = *context.constant(kWeights);
    window_.check(2, to_dims(given.shape().slice(2, 4)));
    filters_ = {groups_ > 1 ? kDepthwise
                            : kernels::Filters::method_for(given.dim(0), given.dim(1), window_.stated_axis(0, given.dim(2)),
                                                           window_.stated_axis(1, given.dim(3))),
                given.dim(0), given.dim(1), given.dim(2) * given.dim(3)};
    packed_ = context.pack(kWeights, text("filters {}", static_cast<int>(filters_.method)), [&](const Tensor& weights) {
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
        windows_over(window_, context.input(kWeights).shape().slice(2, 4), context.input(kX), sums), filters_,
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
    return as_channels_last(window_.convolution_shape(as_channels_first(context.shape(kX, 4)), context.shape(kWeights, 4), groups_));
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
    const Dims x = context.shape(0, 4);
    context.set_shape(0, {x[0], Dim::unknown(), Dim::unknown(), x[3]});
    const Dims sizes = window_.output_sizes(x.slice(1, 3), to_dims(window_.kernel_shape()));
    context.set_shape(0, {x[0], sizes[0], sizes[1], x[3]});
  }

  void run(RunContext& context) const override {
    kernels::max_pool_channels_last(context.parallel(), windows_over(window_, window_.kernel_shape(), context.input(0), context.output(0)));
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
