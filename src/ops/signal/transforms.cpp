// A signal's last axis has a real part, and perhaps an imaginary one.

#include "graph/registry.h"
#include "ops/common/slices.h"
#include "ops/common/tensors.h"
#include "ops/signal/fourier.h"

namespace tenon::core {
namespace {

void require_signal(const Dims& shape) {
  require(shape.size() >= 2 && (shape.back().may_be(1) || shape.back().may_be(2)),
          "a signal's last axis must have size 1 or 2, got shape {}", shape);
}

Complex sample_at(const Tensor& signal, int64_t index) {
  const auto* const parts = signal.data<double>();
  return signal.dim(-1) == 1 ? Complex(parts[index]) : Complex(parts[2 * index], parts[2 * index + 1]);
}

void set_sample(Tensor& signal, int64_t index, Complex value) {
  signal.data<double>()[index * signal.dim(-1)] = value.real();
  if (signal.dim(-1) == 2) signal.data<double>()[2 * index + 1] = value.imag();
}

class Dft final : public Operator {
 public:
  explicit Dft(NodeSpec& spec)
      : default_axis_(spec.opset() < 20 ? spec.integer("axis", 1) : -2),
        is_inverse_(spec.flag("inverse", false)),
        is_one_sided_(spec.flag("onesided", false)) {}

  void infer(ShapeContext& context) const override {
    context.set_type(0, context.type(0, kFloatTypes));
    Dims shape = context.shape(0);
    require_signal(shape);
    shape.back() = is_inverse_ && is_one_sided_ ? 1 : 2;
    const Dim length = length_of(context);
    shape[axis_of(context)] = is_one_sided_ && !is_inverse_ ? length / 2 + 1 : length;
    context.set_shape(0, shape);
    require(length.value() > 0, "the length must be positive, got {}", length);
  }

  // The inverse is the conjugate of the transform of the conjugate.
  void run(RunContext& context) const override {
    const Tensor x = converted(context, context.input(0), kFloat64);
    const int axis = axis_of(context.shapes());
    const int64_t length = length_of(context.shapes()).value();
    const AxisSplit split(x.shape().slice(0, x.rank() - 1), axis);
    const auto place = [&](int64_t line, int64_t index, int64_t size) {
      return (line / split.inner * size + index) * split.inner + line % split.inner;
    };
    const bool is_mirrored = is_inverse_ && is_one_sided_;
    compute_as(context, 0, kFloat64, [&](Tensor& y) {
      Fourier(context, length)
          .transform_each(
              context, split.outer * split.inner,
              [&](int64_t line, std::span<Complex> values) {
                for (int64_t i = 0; i < std::min(split.length, is_mirrored ? length / 2 + 1 : length); ++i) {
                  const Complex sample = sample_at(x, place(line, i, split.length));
                  if (is_mirrored && i > 0) values[length - i] = sample;
                  values[i] = is_inverse_ ? std::conj(sample) : sample;
                }
              },
              [&](int64_t line, std::span<const Complex> values) {
                for (int64_t i = 0; i < y.dim(axis); ++i)
                  set_sample(y, place(line, i, y.dim(axis)),
                             is_inverse_ ? std::conj(values[i]) / static_cast<double>(length) : values[i]);
              });
    });
  }

 private:
  enum Input : uint8_t { kLength = 1, kAxis };

  int axis_of(const ShapeContext& context) const {
    const int rank = context.shape(0).size();
    const int axis =
        resolve_axis(context.has_input(kAxis) ? context.integer(kAxis).value() : default_axis_, rank);
    require(axis != rank - 1, "the last axis holds the parts of a number, and cannot be transformed");
    return axis;
  }

  Dim length_of(const ShapeContext& context) const {
    if (context.has_input(kLength)) return context.integer(kLength);
    const Dim size = context.shape(0)[axis_of(context)];
    return is_inverse_ && is_one_sided_ ? (size - 1) * 2 : size;
  }

  int64_t default_axis_;
  bool is_inverse_;
  bool is_one_sided_;
};

class Stft final : public Operator {
 public:
  explicit Stft(NodeSpec& spec) : is_one_sided_(spec.flag("onesided", true)) {}

  void infer(ShapeContext& context) const override {
    context.set_type(0, context.common_type({kSignal, kWindow}, kFloatTypes));
    context.set_shape(0, {Dim::unknown(), Dim::unknown(), Dim::unknown(), 2});
    const Dims signal = signal_shape(context);
    const Dim length = frame_length(context);
    context.set_shape(0, {signal[0], (signal[1] - length) / context.integer(kStep) + 1,
                          is_one_sided_ ? length / 2 + 1 : length, 2});
    require(length.value() > 0 && length.value() <= signal[1].value(),
            "a frame of {} does not fit a signal of {}", length, signal[1]);
  }

  void run(RunContext& context) const override {
    const Tensor x =
        converted(context, context.input(kSignal), kFloat64).view(to_shape(signal_shape(context.shapes())));
    const Tensor window =
        context.has_input(kWindow) ? converted(context, context.input(kWindow), kFloat64) : Tensor();
    const int64_t step = context.shapes().integer(kStep).value();
    compute_as(context, 0, kFloat64, [&](Tensor& y) {
      Fourier(context, frame_length(context.shapes()).value())
          .transform_each(
              context, y.dim(0) * y.dim(1),
              [&](int64_t frame, std::span<Complex> values) {
                const int64_t first = frame / y.dim(1) * x.dim(1) + frame % y.dim(1) * step;
                for (int64_t i = 0; i < std::ssize(values); ++i)
                  values[i] = sample_at(x, first + i) * (window.buffer() ? window.data<double>()[i] : 1);
              },
              [&](int64_t frame, std::span<const Complex> values) {
                for (int64_t i = 0; i < y.dim(2); ++i) set_sample(y, frame * y.dim(2) + i, values[i]);
              });
    });
  }

 private:
  enum Input : uint8_t { kSignal, kStep, kWindow, kLength };

  /// PyTorch exports a real signal without its last axis.
  static Dims signal_shape(const ShapeContext& context) {
    const Dims shape = context.shape(kSignal).size() == 2 ? with_axis(context.shape(kSignal), 2, 1)
                                                          : context.shape(kSignal, 3);
    require_signal(shape);
    return shape;
  }

  static Dim frame_length(const ShapeContext& context) {
    if (!context.has_input(kWindow))
      return context.has_input(kLength) ? context.integer(kLength) : context.shape(kSignal)[1];
    return unify(context.shape(kWindow, 1)[0],
                 context.has_input(kLength) ? context.integer(kLength) : Dim::unknown(),
                 "the lengths of the window and a frame");
  }

  bool is_one_sided_;
};

}  // namespace

void add_transforms(Registry& registry) {
  registry.add<Dft>("DFT", {.since = 17, .inputs = {1, 3}});
  registry.add<Stft>("STFT", {.since = 17, .inputs = {2, 4}});
}

}  // namespace tenon::core
