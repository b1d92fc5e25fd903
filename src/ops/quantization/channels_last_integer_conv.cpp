// An exact convolution of bytes with channels last. Only the layout pass makes it.

#include "ops/quantization/channels_last_integer_conv.h"

#include "graph/registry.h"
#include "kernels/integer_gemm.h"
#include "ops/common/tensors.h"
#include "ops/convolution/channels_last.h"
#include "ops/convolution/window.h"
#include "ops/quantization/byte_coding.h"

namespace tenon::core {
namespace {

class ChannelsLastIntegerConv final : public Operator, IntegerConvInputs {
 public:
  explicit ChannelsLastIntegerConv(NodeSpec& spec) : window_(spec) {
    require(read_groups(spec) == 1, "groups need channels first");
  }

  void infer(ShapeContext& context) const override {
    context.set_type(0, context.has_input(kYScale) ? check_byte_coding(context, kYScale) : kFloat32);
    context.common_type({kScale, kRealBias}, {kFloat32});
    context.common_type({kX, kXZero}, kByteTypes);
    context.common_type({kWeights, kWeightsZero}, kByteTypes);
    const Dims weights = context.shape(kWeights);
    context.set_shape(0, Dims::filled(weights.size(), Dim::unknown()));
    require(!product(weights).is(0), "empty weights need channels first");
    context.set_shape(
        0, as_channels_last(window_.convolution_shape(as_channels_first(context, kX), weights, 1)));
    require(!context.has_input(kXZero) || product(context.shape(kXZero)).may_be(1),
            "the input's zero point must have one element");
    for (const int input : {kWeightsZero, kScale}) {
      if (context.has_input(input) && product(context.shape(input)).value() != 1)
        context.require_shape(input, {weights[0]});
    }
    if (context.has_input(kRealBias)) context.require_shape(kRealBias, {weights[0]});
    if (!context.has_input(kBias)) return;
    context.type(kBias, {kInt32});
    context.require_shape(kBias, {weights[0]});
  }

  void pack(PackContext& context) override {
    const Tensor* const given = context.constant(kWeights);
    if (given == nullptr || given->size() == 0) return;
    const auto [down, across] = window_.stated_plane(given->shape().slice(2, given->rank()));
    const int64_t runs = kernels::runs_in_window(down, across);
    packed_ = context.pack(kWeights, text("byte filters in {} runs", runs), [&](const Tensor& weights) {
      const int64_t outputs = weights.dim(0);
      const int64_t depth = weights.size() / outputs;
      Tensor by_taps = context.allocate(weights.type(), {outputs, depth / weights.dim(1), weights.dim(1)});
      transpose_into(context.parallel(), weights.view({outputs, by_taps.dim(2), by_taps.dim(1)}), {0, 2, 1},
                     by_taps);
      Tensor panels = context.allocate(kInt32, {kernels::packed_words(depth, outputs, runs)});
      kernels::pack_bytes(context.parallel(), {by_taps.data<uint8_t>(), 1, depth, weights.type() == kInt8},
                          depth, outputs, panels.data<int32_t>(), runs);
      return panels;
    });
  }

  void run(RunContext& context) const override {
    require(static_cast<bool>(packed_.buffer()), "the weights must be constant");
    const Tensor& x = context.input(kX);
    const Tensor& weights = context.input(kWeights);
    const auto words = [&](int input) {
      return context.has_input(input) ? converted(context, context.input(input), kInt32) : Tensor();
    };
    const auto offsets = [](const Tensor& values) {
      return kernels::Offsets{values.data<int32_t>(), values.size() > 1 ? 1 : 0};
    };
    const Tensor x_zero = words(kXZero);
    const Tensor weights_zero = words(kWeightsZero);
    const Tensor bias = words(kBias);
    const auto [down, across] = window_.plane(x.shape(), weights.shape().slice(2, weights.rank()));
    Tensor& y = context.output(0);
    kernels::IntegerGemm product{.rows = y.size() / y.dim(-1),
                                 .columns = y.dim(-1),
                                 .depth = weights.size() / y.dim(-1),
                                 .a = {x.data<uint8_t>(), x.dim(-1), 1, x.type() == kInt8},
                                 .images = kernels::ByteImages{x.dim(0), down, across},
                                 .b = {.is_signed = weights.type() == kInt8},
                                 .packed_b = packed_.data<int32_t>(),
                                 .a_zero_points = offsets(x_zero),
                                 .b_zero_points = offsets(weights_zero),
                                 .column_biases = offsets(bias),
                                 .scaled = {.scales = context.input(kScale).elements<float>()}};
    if (context.has_input(kRealBias))
      product.scaled.epilogue.column_bias = context.input(kRealBias).data<float>();
    if (context.has_input(kYScale)) {
      product.quantized = {y.data<uint8_t>(), byte_coding(context, kYScale)};
    } else {
      product.scaled.c = y.data<float>();
    }
    kernels::integer_gemm(context.parallel(), context.workspace(), product);
  }

 private:
  Window window_;
  Tensor packed_;
};

}  // namespace

void add_channels_last_integer_conv(Registry& registry) {
  registry.add<ChannelsLastIntegerConv>("ChannelsLastIntegerConv",
                                        {.domain = kTenonDomain, .inputs = {3, IntegerConvInputs::kCount}});
}

}  // namespace tenon::core
