package dev.tenon.djl;

import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDList;
import ai.djl.ndarray.internal.NDArrayEx;
import ai.djl.ndarray.types.Shape;
import ai.djl.ndarray.types.SparseFormat;
import dev.tenon.Tensor;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** The layers of DJL's own blocks, for inference. */
interface Layers extends NDArrayEx {
  @Override
  TenonArray getArray();

  @Override
  default NDArray relu() {
    return getArray().maximum(0);
  }

  @Override
  default NDArray sigmoid() {
    return getArray().floats("Sigmoid");
  }

  @Override
  default NDArray tanh() {
    return getArray().tanh();
  }

  @Override
  default NDArray softPlus() {
    return getArray().floats("Softplus");
  }

  @Override
  default NDArray softSign() {
    return getArray().floats("Softsign");
  }

  @Override
  default NDArray selu() {
    return getArray().floats("Selu");
  }

  @Override
  default NDArray gelu() {
    return getArray().floats("Gelu");
  }

  @Override
  default NDArray leakyRelu(float alpha) {
    return apply("LeakyRelu", Map.of("alpha", alpha));
  }

  @Override
  default NDArray elu(float alpha) {
    return apply("Elu", Map.of("alpha", alpha));
  }

  @Override
  default NDArray maxPool(Shape kernel, Shape stride, Shape padding, boolean ceilMode) {
    return apply("MaxPool", window(kernel, stride, padding, Map.of("ceil_mode", ceilMode)));
  }

  @Override
  default NDArray avgPool(
      Shape kernel, Shape stride, Shape padding, boolean ceilMode, boolean countsPadding) {
    return apply(
        "AveragePool",
        window(
            kernel,
            stride,
            padding,
            Map.of("ceil_mode", ceilMode, "count_include_pad", countsPadding)));
  }

  @Override
  default NDArray globalMaxPool() {
    return getArray().max(spatialAxes());
  }

  @Override
  default NDArray globalAvgPool() {
    return getArray().mean(spatialAxes());
  }

  @Override
  default NDArray globalLpPool(float order) {
    return getArray().derive((m, x) -> LinearAlgebra.normOf(m, x, order, spatialAxes(), false));
  }

  @Override
  default NDList embedding(NDArray input, NDArray weight, SparseFormat format) {
    return layer(m -> m.op("Gather", m.of(weight), Selection.indices(m, input)));
  }

  @Override
  default NDList prelu(NDArray input, NDArray alpha) {
    return layer(m -> m.op("PRelu", m.of(input), perChannel(m, alpha, input, 1)));
  }

  @Override
  default NDArray lpPool(float order, Shape kernel, Shape stride, Shape padding, boolean ceilMode) {
    if (order != (int) order) {
      throw Types.leftOut("lpPool of a fractional order");
    }
    return apply(
        "LpPool", window(kernel, stride, padding, Map.of("ceil_mode", ceilMode, "p", (int) order)));
  }

  @Override
  default NDList convolution(
      NDArray input,
      NDArray weight,
      NDArray bias,
      Shape stride,
      Shape padding,
      Shape dilation,
      int groups) {
    return convolve(
        "Conv",
        input,
        weight,
        bias,
        window(
            weight.getShape().slice(2),
            stride,
            padding,
            Map.of("dilations", dilation.getShape(), "group", groups)));
  }

  @Override
  default NDList deconvolution(
      NDArray input,
      NDArray weight,
      NDArray bias,
      Shape stride,
      Shape padding,
      Shape outPadding,
      Shape dilation,
      int groups) {
    Map<String, ?> more =
        Map.of(
            "dilations",
            dilation.getShape(),
            "group",
            groups,
            "output_padding",
            outPadding.getShape());
    return convolve(
        "ConvTranspose",
        input,
        weight,
        bias,
        window(weight.getShape().slice(2), stride, padding, more));
  }

  @Override
  default NDList linear(NDArray input, NDArray weight, NDArray bias) {
    return layer(
        m -> {
          Tensor product = m.binary("MatMul", m.of(input), m.ops.transpose(m.of(weight)));
          return bias == null ? product : m.binary("Add", product, m.of(bias));
        });
  }

  @Override
  default NDList dropout(NDArray input, float rate, boolean training) {
    requireInference(training, "dropout");
    return layer(m -> m.of(input));
  }

  @Override
  default NDList layerNorm(
      NDArray input, Shape normalized, NDArray gamma, NDArray beta, float epsilon) {
    return layer(
        m ->
            m.ops.call(
                "LayerNormalization",
                Map.of("axis", -normalized.dimension(), "epsilon", epsilon),
                m.of(input),
                m.of(gamma),
                m.of(beta)));
  }

  @Override
  default NDList batchNorm(
      NDArray input,
      NDArray mean,
      NDArray variance,
      NDArray gamma,
      NDArray beta,
      int axis,
      float momentum,
      float epsilon,
      boolean training) {
    requireInference(training, "batchNorm");
    return layer(
        m -> {
          Function<NDArray, Tensor> spread = values -> perChannel(m, values, input, axis);
          Tensor scale =
              m.ops.divide(
                  spread.apply(gamma), m.ops.sqrt(m.ops.add(spread.apply(variance), epsilon)));
          return m.ops.add(
              m.ops.multiply(m.ops.subtract(m.of(input), spread.apply(mean)), scale),
              spread.apply(beta));
        });
  }

  private NDArray apply(String operator, Map<String, ?> attributes) {
    return getArray().derive((m, x) -> m.ops.call(operator, attributes, m.floating(x)));
  }

  private NDList layer(Function<Maths, Tensor> work) {
    return getArray().deriveMany((m, x) -> List.of(work.apply(m)));
  }

  private NDList convolve(
      String operator, NDArray input, NDArray weight, NDArray bias, Map<String, ?> attributes) {
    return layer(
        m ->
            m.ops.call(
                operator,
                attributes,
                Stream.of(input, weight, bias)
                    .filter(Objects::nonNull)
                    .map(m::of)
                    .toArray(Tensor[]::new)));
  }

  private int[] spatialAxes() {
    return IntStream.range(2, getArray().getShape().dimension()).toArray();
  }

  private static Map<String, ?> window(
      Shape kernel, Shape stride, Shape padding, Map<String, ?> more) {
    Map<String, Object> attributes = new HashMap<>(more);
    attributes.putAll(
        Map.of(
            "kernel_shape",
            kernel.getShape(),
            "strides",
            stride.getShape(),
            "pads",
            padding.addAll(padding).getShape()));
    return attributes;
  }

  private static Tensor perChannel(Maths m, NDArray values, NDArray input, int axis) {
    int rank = input.getShape().dimension();
    int first = Math.min(axis < 0 ? axis + rank : axis, rank - 1);
    return m.ops.reshape(
        m.of(values),
        IntStream.range(first, rank)
            .mapToLong(each -> each == first ? values.size() : 1)
            .toArray());
  }

  private static void requireInference(boolean training, String layer) {
    if (training) {
      throw Types.leftOut(layer + " in training");
    }
  }
}
