package dev.tenon;

import dev.tenon.internal.Native;
import dev.tenon.internal.Nullable;
import dev.tenon.internal.Packet;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;

/**
 * The maths around a model, done at once by the operators that models use. Each result is a new
 * tensor in the scope that {@link Scope#ops} was called on. Operands may be in any scope of the
 * same environment.
 *
 * <p>Arithmetic broadcasts as NumPy does, between tensors of one type. A plain number takes the
 * tensor's type, and for an integer type must fit it exactly. A negative axis counts from the end.
 */
public final class Ops {
  private final Scope scope;

  Ops(Scope scope) {
    this.scope = scope;
  }

  /** Returns {@code a + b}. */
  public Tensor add(Tensor a, Tensor b) {
    return apply("Add", a, b);
  }

  /** Returns {@code a + b}. */
  public Tensor add(Tensor a, Number b) {
    try (Tensor scalar = scalarLike(a, b)) {
      return add(a, scalar);
    }
  }

  /** Returns {@code a - b}. */
  public Tensor subtract(Tensor a, Tensor b) {
    return apply("Sub", a, b);
  }

  /** Returns {@code a - b}. */
  public Tensor subtract(Tensor a, Number b) {
    try (Tensor scalar = scalarLike(a, b)) {
      return subtract(a, scalar);
    }
  }

  /** Returns {@code a - b}. */
  public Tensor subtract(Number a, Tensor b) {
    try (Tensor scalar = scalarLike(b, a)) {
      return subtract(scalar, b);
    }
  }

  /** Returns {@code a * b}. */
  public Tensor multiply(Tensor a, Tensor b) {
    return apply("Mul", a, b);
  }

  /** Returns {@code a * b}. */
  public Tensor multiply(Tensor a, Number b) {
    try (Tensor scalar = scalarLike(a, b)) {
      return multiply(a, scalar);
    }
  }

  /** Returns {@code a / b}. Integer quotients are rounded towards zero. */
  public Tensor divide(Tensor a, Tensor b) {
    return apply("Div", a, b);
  }

  /** Returns {@code a / b}. Integer quotients are rounded towards zero. */
  public Tensor divide(Tensor a, Number b) {
    try (Tensor scalar = scalarLike(a, b)) {
      return divide(a, scalar);
    }
  }

  /** Returns {@code a / b}. Integer quotients are rounded towards zero. */
  public Tensor divide(Number a, Tensor b) {
    try (Tensor scalar = scalarLike(b, a)) {
      return divide(scalar, b);
    }
  }

  /** Returns {@code a} to the power of {@code b}. */
  public Tensor pow(Tensor a, Tensor b) {
    return apply("Pow", a, b);
  }

  /** Returns {@code a} to the power of {@code b}. */
  public Tensor pow(Tensor a, Number b) {
    try (Tensor scalar = scalarLike(a, b)) {
      return pow(a, scalar);
    }
  }

  /** Returns {@code -x}. */
  public Tensor negate(Tensor x) {
    return apply("Neg", x);
  }

  /** Returns the absolute values. */
  public Tensor abs(Tensor x) {
    return apply("Abs", x);
  }

  /** Returns the square roots. */
  public Tensor sqrt(Tensor x) {
    return apply("Sqrt", x);
  }

  /** Returns e to the power of {@code x}. */
  public Tensor exp(Tensor x) {
    return apply("Exp", x);
  }

  /** Returns the sums over {@code axes}, which are dropped. With none, it is over all of them. */
  public Tensor sum(Tensor x, int... axes) {
    return reduce("ReduceSum", x, axes);
  }

  /** Returns the means over {@code axes}, which are dropped. With none, it is over all of them. */
  public Tensor mean(Tensor x, int... axes) {
    return reduce("ReduceMean", x, axes);
  }

  /**
   * Returns the largest elements over {@code axes}, which are dropped. With none, it is over all of
   * them.
   */
  public Tensor max(Tensor x, int... axes) {
    return reduce("ReduceMax", x, axes);
  }

  /**
   * Returns the smallest elements over {@code axes}, which are dropped. With none, it is over all
   * of them.
   */
  public Tensor min(Tensor x, int... axes) {
    return reduce("ReduceMin", x, axes);
  }

  /** Returns the int64 index of the first largest element along {@code axis}, which is dropped. */
  public Tensor argMax(Tensor x, int axis) {
    return call("ArgMax", Map.of("axis", axis, "keepdims", false), x);
  }

  /** Returns the int64 index of the first smallest element along {@code axis}, which is dropped. */
  public Tensor argMin(Tensor x, int axis) {
    return call("ArgMin", Map.of("axis", axis, "keepdims", false), x);
  }

  /**
   * Averages token vectors into one for each row: {@code x} [batch, length, ...] and {@code mask}
   * [batch, length] give [batch, ...]. Positions where the mask is 0 are left out, and a row with
   * none left gives zeros.
   */
  public Tensor maskedMean(Tensor x, Tensor mask) {
    return apply("tenon.MaskedMean", x, mask);
  }

  /** Returns the matrix product over the last two axes. Those before them are broadcast. */
  public Tensor matmul(Tensor a, Tensor b) {
    return apply("MatMul", a, b);
  }

  /** Returns the softmax along the last axis. */
  public Tensor softmax(Tensor x) {
    return softmax(x, -1);
  }

  /** Returns the softmax along {@code axis}. */
  public Tensor softmax(Tensor x, int axis) {
    return call("Softmax", Map.of("axis", axis), x);
  }

  /** Scales the vectors along the last axis to a Euclidean length of 1. Zeros stay zeros. */
  public Tensor normalize(Tensor x) {
    return normalize(x, -1);
  }

  /** Scales the vectors along {@code axis} to a Euclidean length of 1. Zeros stay zeros. */
  public Tensor normalize(Tensor x, int axis) {
    return call("LpNormalization", Map.of("axis", axis), x);
  }

  /** Returns the same elements in another shape. One size may be -1, for whatever is left. */
  public Tensor reshape(Tensor x, long... shape) {
    try (Tensor sizes = vector(shape)) {
      return call("Reshape", Map.of("allowzero", true), x, sizes);
    }
  }

  /** Returns {@code x} with its axes in the given order, or with none, reversed. */
  public Tensor transpose(Tensor x, int... order) {
    return call(
        "Transpose", order.length == 0 ? Map.of() : Map.of("perm", nonNegative(order, x)), x);
  }

  /**
   * Returns the part from {@code start} up to {@code end} along {@code axis}. Negative indices
   * count from the end, and those out of range are clamped.
   */
  public Tensor slice(Tensor x, int axis, long start, long end) {
    return slice(x, axis, start, end, 1);
  }

  /** As {@link #slice(Tensor, int, long, long)}, with a {@code step} that may be negative. */
  public Tensor slice(Tensor x, int axis, long start, long end, long step) {
    try (Tensor starts = vector(start);
        Tensor ends = vector(end);
        Tensor axes = vector(axis);
        Tensor steps = vector(step)) {
      return apply("Slice", x, starts, ends, axes, steps);
    }
  }

  /** Joins tensors along {@code axis}. */
  public Tensor concat(int axis, Tensor... parts) {
    return call("Concat", Map.of("axis", axis), parts);
  }

  /**
   * Converts the elements, as ONNX's Cast does: integers wrap, and a float becomes an integer by
   * rounding towards zero.
   */
  public Tensor cast(Tensor x, ElementType type) {
    return call("Cast", Map.of("to", type), x);
  }

  /** Runs an operator with one output. See {@link #call(String, Map, int, Tensor...)}. */
  public Tensor call(String operator, Map<String, ?> attributes, @Nullable Tensor... inputs) {
    return call(operator, attributes, 1, inputs).get(0);
  }

  /**
   * Runs any operator, with the meaning that it has in its newest ONNX opset.
   *
   * @param operator a name such as {@code Gelu}, after its domain and a dot if it has one
   * @param attributes by name: an {@code Integer}, {@code Long}, {@code Boolean} or {@link
   *     ElementType} for an int, a {@code Float} or {@code Double}, a {@code String}, a {@link
   *     Tensor}, or a {@code long[]}, {@code int[]}, {@code float[]} or {@code String[]}
   * @param outputs how many of the operator's outputs to make
   * @param inputs in the operator's order, with null for an optional one that is left out
   * @throws UnsupportedOperationException if Tenon lacks the operator
   */
  public List<Tensor> call(
      String operator, Map<String, ?> attributes, int outputs, @Nullable Tensor... inputs) {
    if (outputs < 1) {
      throw new IllegalArgumentException("an operator needs at least 1 output, got " + outputs);
    }
    List<@Nullable Tensor> used = new ArrayList<>(Arrays.asList(inputs));
    long[] handles = new long[used.size()];
    for (int i = 0; i < handles.length; i++) {
      Tensor input = used.get(i);
      handles[i] = input == null ? 0 : input.handle;
    }
    Packet packet = new Packet();
    int dot = operator.lastIndexOf('.');
    packet.putString(operator.substring(0, Math.max(dot, 0)));
    packet.putString(operator.substring(dot + 1));
    attributes.forEach(
        (name, value) -> {
          Attributes.write(packet, name, value);
          if (value instanceof Tensor tensor) {
            used.add(tensor);
          }
        });
    return Values.toTensors(
        scope,
        scope.allocate(
            () -> Native.callOperator(scope.handle, packet.toByteArray(), handles, outputs),
            used.toArray(new Resource[0])));
  }

  private Tensor apply(String operator, Tensor... inputs) {
    return call(operator, Map.of(), inputs);
  }

  private Tensor reduce(String operator, Tensor x, int[] axes) {
    try (Tensor list = vector(Arrays.stream(axes).asLongStream().toArray())) {
      return call(operator, Map.of("keepdims", false), x, list);
    }
  }

  private Tensor scalarLike(Tensor tensor, Number value) {
    return Boxed.toTensor(scope, tensor.type(), List.of(value));
  }

  private Tensor vector(long... values) {
    return scope.tensor(values, values.length);
  }

  private static int[] nonNegative(int[] axes, Tensor x) {
    return Arrays.stream(axes)
        .map(axis -> axis < 0 && axis >= -x.rank() ? axis + x.rank() : axis)
        .toArray();
  }
}
