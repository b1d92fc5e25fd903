// An exact convolution of bytes with channels last, and its sums scaled to floats. Only the layout pass makes
// it.

#include <cstring>

#include "graph/registry.h"
#include "kernels/integer_gemm.h"
#include "ops/common/tensors.h"
#include "ops/convolution/channels_last.h"
#include "ops/convolution/window.h"

namespace tenon::core {
namespace {

/// An image of few channels has runs so short that a call would cost more than the copy.
void copy_run(uint8_t* target, const uint8_t* source, int64_t count) {
  constexpr int64_t kPiece = 8;
  if (count < kPiece || count > 4 * kPiece) {
    std::memcpy(target, source, count);
    return;
  }
#pragma GCC unroll 4
  for (int64_t piece = 0; piece < 4; ++piece) {
    const int64_t at = std::min(piece * kPiece, count - kPiece);
    std::memcpy(target + at, source + at, kPiece);
  }
}

/// Each output pixel's window as one row of a matrix, tap after tap.
struct ByteWindows {
  void write(int64_t pixel, uint8_t* row) const {
    const int64_t column = pixel % across.output;
    const int64_t line = pixel / across.output % down.output;
    const uint8_t* const image =
        x + pixel / across.output / down.output * down.input * across.input * channels;
    const kernels::Interval lines = down.taps_inside(line);
    const kernels::Interval taps = across.taps_inside(column);
    if (lines.size() < down.kernel || taps.size() < across.kernel)
      std::memset(row, padding, down.kernel * across.kernel * channels);
    const int64_t together = across.dilation == 1 ? taps.size() : 1;
    const int64_t count = together * channels;
    const int64_t source_step = down.dilation * across.input * channels;
    const int64_t target_step = across.kernel * channels;
    for (int64_t tap = taps.begin; tap < taps.end; tap += together) {
      const int64_t first = (down.position(line, 0) * across.input + across.position(column, tap)) * channels;
      uint8_t* const target = row + tap * channels;
      for (int64_t k = lines.begin; k < lines.end; ++k)
        copy_run(target + k * target_step, image + (first + k * source_step), count);
    }
  }

  WindowAxis down;
  WindowAxis across;
  int64_t channels;
  const uint8_t* x;
  uint8_t padding;
};

class ChannelsLastIntegerConv final : public Operator {
 public:
  explicit ChannelsLastIntegerConv(NodeSpec& spec) : window_(spec) {
    require(read_groups(spec) == 1, "groups need channels first");
  }

  void infer(ShapeContext& context) const override {
    constexpr TypeSet kByteTypes{kInt8, kUint8};
    context.set_type(0, context.type(kScale, {kFloat32}));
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
    if (!context.has_input(kBias)) return;
    context.type(kBias, {kInt32});
    context.require_shape(kBias, {weights[0]});
  }

  void pack(PackContext& context) override {
    if (context.constant(kWeights) == nullptr) return;
    packed_ = context.pack(kWeights, "byte filters", [&](const Tensor& weights) {
      const int64_t outputs = weights.dim(0);
      const int64_t depth = weights.size() / outputs;
      Tensor by_taps = context.allocate(weights.type(), {outputs, depth / weights.dim(1), weights.dim(1)});
      transpose_into(context.parallel(), weights.view({outputs, by_taps.dim(2), by_taps.dim(1)}), {0, 2, 1},
                     by_taps);
      Tensor panels = context.allocate(kInt32, {kernels::packed_words(depth, outputs)});
      kernels::pack_bytes(context.parallel(), {by_taps.data<uint8_t>(), 1, depth, weights.type() == kInt8},
                          depth, outputs, panels.data<int32_t>());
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
    const WindowAxes axes =
        window_.axes(x.shape().slice(1, x.rank() - 1), weights.shape().slice(2, weights.rank()));
    const ByteWindows windows{axes.size() == 2 ? axes[0] : WindowAxis(), axes.back(), x.dim(-1),
                              x.data<uint8_t>(), static_cast<uint8_t>(offsets(x_zero)[0])};
    const auto write_row = [&](int64_t pixel, uint8_t* row) { windows.write(pixel, row); };
    Tensor& y = context.output(0);
    kernels::integer_gemm(context.parallel(), context.workspace(),
                          {.rows = y.size() / y.dim(-1),
                           .columns = y.dim(-1),
                           .depth = weights.size() / y.dim(-1),
                           .a = {.is_signed = x.type() == kInt8},
                           .a_source = write_row,
                           .b = {.is_signed = weights.type() == kInt8},
                           .packed_b = packed_.data<int32_t>(),
                           .a_zero_points = offsets(x_zero),
                           .b_zero_points = offsets(weights_zero),
                           .column_biases = offsets(bias),
                           .scaled = {y.data<float>(), context.input(kScale).elements<float>()}});
  }

 private:
  enum Input : uint8_t { kX, kWeights, kScale, kXZero, kWeightsZero, kBias };

  Window window_;
  Tensor packed_;
};

}  // namespace

void add_channels_last_integer_conv(Registry& registry) {
  registry.add<ChannelsLastIntegerConv>("ChannelsLastIntegerConv",
                                        {.domain = kTenonDomain, .inputs = {3, 6}});
}

}  // namespace tenon::core
