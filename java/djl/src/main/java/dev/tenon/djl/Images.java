package dev.tenon.djl;

import ai.djl.modality.cv.Image;
import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.internal.NDArrayEx;
import ai.djl.ndarray.types.DataType;
import ai.djl.util.RandomUtils;
import dev.tenon.ElementType;
import dev.tenon.Tensor;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.LongStream;

/** Operations on images of [height, width, channel], with or without a batch before. */
interface Images extends NDArrayEx {
  @Override
  TenonArray getArray();

  /** Keeps the type. */
  @Override
  default NDArray resize(int width, int height, int interpolation) {
    return getArray()
        .derive(
            (m, x) -> {
              Tensor pixels =
                  resized(
                      m,
                      m.cast(x, DataType.FLOAT32),
                      x.rank() - 3,
                      new long[] {height, width},
                      interpolation,
                      false);
              if (x.type() == ElementType.UINT8) {
                // Fractions are cut off, as on the PyTorch engine. But a rounding error must not
                // darken a flat area, nor an overshoot wrap.
                pixels = m.op("Clip", m.ops.add(pixels, 1e-3), m.number(0f), m.number(255f));
              }
              return m.like(pixels, x);
            });
  }

  /** This one resizes the last axes. */
  @Override
  default NDArray interpolation(long[] sizes, int mode, boolean alignCorners) {
    return getArray()
        .derive(
            (m, x) ->
                resized(m, m.floating(x), x.rank() - sizes.length, sizes, mode, alignCorners));
  }

  @Override
  default NDArray toTensor() {
    return getArray()
        .derive(
            (m, x) -> {
              Tensor planes =
                  x.rank() == 3 ? m.ops.transpose(x, 2, 0, 1) : m.ops.transpose(x, 0, 3, 1, 2);
              return m.ops.divide(m.cast(planes, DataType.FLOAT32), 255);
            });
  }

  @Override
  default NDArray randomFlipLeftRight() {
    return getArray()
        .derive((m, x) -> RandomUtils.RANDOM.nextBoolean() ? Layout.flipped(m, x, -2) : x);
  }

  @Override
  default NDArray randomFlipTopBottom() {
    return getArray()
        .derive((m, x) -> RandomUtils.RANDOM.nextBoolean() ? Layout.flipped(m, x, -3) : x);
  }

  @Override
  default NDArray randomBrightness(float brightness) {
    float factor = RandomUtils.nextFloat(Math.max(0, 1 - brightness), 1 + brightness);
    return getArray()
        .derive(
            (m, x) -> {
              Tensor scaled = m.ops.multiply(m.floating(x), factor);
              return x.type() == ElementType.UINT8
                  ? m.like(m.binary("Min", scaled, m.number(255)), x)
                  : scaled;
            });
  }

  @SuppressWarnings("EnumOrdinal") // DJL passes the mode as one.
  private static Tensor resized(
      Maths m, Tensor x, int firstAxis, long[] sizes, int mode, boolean alignsCorners) {
    if (firstAxis < 0) {
      throw new IllegalArgumentException(x + " has too few axes to be an image");
    }
    int[] axes = IntStream.range(firstAxis, firstAxis + sizes.length).toArray();
    String grid = alignsCorners ? "align_corners" : "half_pixel";
    return switch (Image.Interpolation.values()[mode]) {
      case NEAREST ->
          sampled(
              m,
              x,
              sizes,
              Map.of(
                  "axes",
                  axes,
                  "nearest_mode",
                  "floor",
                  "coordinate_transformation_mode",
                  "asymmetric"));
      case BILINEAR -> sampled(m, x, sizes, smooth(axes, grid, "linear"));
      case BICUBIC -> sampled(m, x, sizes, smooth(axes, grid, "cubic"));
      case AREA -> averaged(m, x, axes, sizes);
    };
  }

  /** Pillow's filters, which widen as the image shrinks. */
  private static Map<String, ?> smooth(int[] axes, String grid, String mode) {
    return Map.of(
        "axes",
        axes,
        "mode",
        mode,
        "coordinate_transformation_mode",
        grid,
        "antialias",
        true,
        "exclude_outside",
        true,
        "cubic_coeff_a",
        -0.5f);
  }

  @SuppressWarnings("NullAway") // Resize has two optional inputs before the sizes.
  private static Tensor sampled(Maths m, Tensor x, long[] sizes, Map<String, ?> attributes) {
    return m.ops.call("Resize", attributes, x, null, null, m.longs(sizes));
  }

  /** Each new pixel is the mean of those that it touches: a difference of running sums. */
  private static Tensor averaged(Maths m, Tensor x, int[] axes, long[] sizes) {
    Tensor result = m.cast(x, DataType.FLOAT64);
    for (int i = 0; i < axes.length; i++) {
      int axis = axes[i];
      long from = x.size(axis);
      long to = sizes[i];
      Tensor starts = m.longs(LongStream.range(0, to).map(pixel -> pixel * from / to).toArray());
      Tensor ends =
          m.longs(
              LongStream.range(0, to).map(pixel -> ((pixel + 1) * from + to - 1) / to).toArray());
      Tensor sums =
          m.op(
              "Pad",
              m.op("CumSum", result, m.number(axis)),
              m.longs(1, 0),
              m.number(0.0),
              m.longs(axis));
      long[] shape =
          IntStream.range(axis, x.rank()).mapToLong(each -> each == axis ? to : 1).toArray();
      result =
          m.binary(
              "Div",
              m.ops.subtract(
                  m.along("Gather", axis, sums, ends), m.along("Gather", axis, sums, starts)),
              m.ops.reshape(m.ops.subtract(ends, starts), shape));
    }
    return m.like(result, x);
  }
}
