package dev.tenon;

import dev.tenon.internal.Nullable;
import dev.tenon.internal.Packet;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.function.UnaryOperator;

/**
 * Maths by the operators that models use. {@link Ops} does it at once, and a {@link Network} adds
 * it to a model that is about to be trained. Code that is written for this class serves both.
 *
 * <p>Arithmetic broadcasts as NumPy does, between operands of one type. A plain number takes the
 * other operand's type, and for an integer type must fit it exactly. A negative axis counts from
 * the end.
 *
 * @param <T> the operands
 */
public abstract sealed class Operators<T> permits Ops, Network {
  /** Where tensors for plain numbers and lists are made. */
  final Scope scope;

  Operators(Scope scope) {
    this.scope = scope;
  }

  /** Returns {@code a + b}. */
  public final T add(T a, T b) {
    return apply("Add", a, b);
  }

  /** Returns {@code a + b}. */
  public final T add(T a, Number b) {
    return using(scalarLike(a, b), scalar -> add(a, scalar));
  }

  /** Returns {@code a - b}. */
  public final T subtract(T a, T b) {
    return apply("Sub", a, b);
  }

  /** Returns {@code a - b}. */
  public final T subtract(T a, Number b) {
    return using(scalarLike(a, b), scalar -> subtract(a, scalar));
  }

  /** Returns {@code a - b}. */
  public final T subtract(Number a, T b) {
    return using(scalarLike(b, a), scalar -> subtract(scalar, b));
  }

  /** Returns {@code a * b}. */
  public final T multiply(T a, T b) {
    return apply("Mul", a, b);
  }

  /** Returns {@code a * b}. */
  public final T multiply(T a, Number b) {
    return using(scalarLike(a, b), scalar -> multiply(a, scalar));
  }

  /** Returns {@code a / b}. Integer quotients are rounded towards zero. */
  public final T divide(T a, T b) {
    return apply("Div", a, b);
  }

  /** Returns {@code a / b}. Integer quotients are rounded towards zero. */
  public final T divide(T a, Number b) {
    return using(scalarLike(a, b), scalar -> divide(a, scalar));
  }

  /** Returns {@code a / b}. Integer quotients are rounded towards zero. */
  public final T divide(Number a, T b) {
    return using(scalarLike(b, a), scalar -> divide(scalar, b));
  }

  /** Returns {@code a} to the power of {@code b}. */
  public final T pow(T a, T b) {
    return apply("Pow", a, b);
  }

  /** Returns {@code a} to the power of {@code b}. */
  public final T pow(T a, Number b) {
    return using(scalarLike(a, b), scalar -> pow(a, scalar));
  }

  /** Returns {@code -x}. */
  public final T negate(T x) {
    return apply("Neg", x);
  }

  /** Returns the absolute values. */
  public final T abs(T x) {
    return apply("Abs", x);
  }

  /** Returns the square roots. */
  public final T sqrt(T x) {
    return apply("Sqrt", x);
  }

  /** Returns e to the power of {@code x}. */
  public final T exp(T x) {
    return apply("Exp", x);
  }

  /** Returns the sums over {@code axes}, which are dropped. With none, it is over all of them. */
  public final T sum(T x, int... axes) {
    return reduce("ReduceSum", x, axes);
  }

  /** Returns the means over {@code axes}, which are dropped. With none, it is over all of them. */
  public final T mean(T x, int... axes) {
    return reduce("ReduceMean", x, axes);
  }

  /**
   * Returns the largest elements over {@code axes}, which are dropped. With none, it is over all of
   * them.
   */
  public final T max(T x, int... axes) {
    return reduce("ReduceMax", x, axes);
  }

  /**
   * Returns the smallest elements over {@code axes}, which are dropped. With none, it is over all
   * of them.
   */
  public final T min(T x, int... axes) {
    return reduce("ReduceMin", x, axes);
  }

  /** Returns the int64 index of the first largest element along {@code axis}, which is dropped. */
  public final T argMax(T x, int axis) {
    return call("ArgMax", Map.of("axis", axis, "keepdims", false), x);
  }

  /** Returns the int64 index of the first smallest element along {@code axis}, which is dropped. */
  public final T argMin(T x, int axis) {
    return call("ArgMin", Map.of("axis", axis, "keepdims", false), x);
  }

  /**
   * Averages token vectors into one for each row: {@code x} [batch, length, ...] and {@code mask}
   * [batch, length] give [batch, ...]. Positions where the mask is 0 are left out, and a row with
   * none left gives zeros.
   */
  public final T maskedMean(T x, T mask) {
    return apply("tenon.MaskedMean", x, mask);
  }

  /** Returns the matrix product over the last two axes. Those before them are broadcast. */
  public final T matmul(T a, T b) {
    return apply("MatMul", a, b);
  }

  /** Returns the softmax along the last axis. */
  public final T softmax(T x) {
    return softmax(x, -1);
  }

  /** Returns the softmax along {@code axis}. */
  public final T softmax(T x, int axis) {
    return call("Softmax", Map.of("axis", axis), x);
  }

  /** Scales the vectors along the last axis to a Euclidean length of 1. Zeros stay zeros. */
  public final T normalize(T x) {
    return normalize(x, -1);
  }

  /** Scales the vectors along {@code axis} to a Euclidean length of 1. Zeros stay zeros. */
  public final T normalize(T x, int axis) {
    return call("LpNormalization", Map.of("axis", axis), x);
  }

  /** Returns the same elements in another shape. One size may be -1, for whatever is left. */
  public final T reshape(T x, long... shape) {
    return withVectors("Reshape", Map.of("allowzero", true), x, shape);
  }

  /** Returns {@code x} with its axes in the given order, or with none, reversed. */
  public final T transpose(T x, int... order) {
    return call(
        "Transpose", order.length == 0 ? Map.of() : Map.of("perm", nonNegative(order, x)), x);
  }

  /**
   * Returns the part from {@code start} up to {@code end} along {@code axis}. Negative indices
   * count from the end, and those out of range are clamped.
   */
  public final T slice(T x, int axis, long start, long end) {
    return slice(x, axis, start, end, 1);
  }

  /** As {@link #slice(T, int, long, long)}, with a {@code step} that may be negative. */
  public final T slice(T x, int axis, long start, long end, long step) {
    return withVectors(
        "Slice",
        Map.of(),
        x,
        new long[] {start},
        new long[] {end},
        new long[] {axis},
        new long[] {step});
  }

  /** Joins tensors along {@code axis}. */
  @SafeVarargs
  @SuppressWarnings("varargs")
  public final T concat(int axis, T... parts) {
    return call("Concat", Map.of("axis", axis), parts);
  }

  /**
   * Converts the elements, as ONNX's Cast does: integers wrap, and a float becomes an integer by
   * rounding towards zero.
   */
  public final T cast(T x, ElementType type) {
    return call("Cast", Map.of("to", type), x);
  }

  /** Runs an operator with one output. See {@link #call(String, Map, int, Object...)}. */
  @SafeVarargs
  @SuppressWarnings("varargs")
  public final T call(String operator, Map<String, ?> attributes, @Nullable T... inputs) {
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
  @SafeVarargs
  @SuppressWarnings("varargs")
  public final List<T> call(
      String operator, Map<String, ?> attributes, int outputs, @Nullable T... inputs) {
    if (outputs < 1) {
      throw new IllegalArgumentException("an operator needs at least 1 output, got " + outputs);
    }
    return invoke(operator, attributes, outputs, new ArrayList<>(Arrays.asList(inputs)));
  }

  abstract List<T> invoke(
      String operator, Map<String, ?> attributes, int outputs, List<@Nullable T> inputs);

  /** Returns an operand that is good for as long as the tensor is open. */
  abstract T operand(Tensor tensor);

  abstract ElementType typeOf(T operand);

  abstract int rankOf(T operand);

  /** Writes the domain, the operator and its attributes, and returns the tensors among those. */
  static List<Tensor> write(Packet packet, String operator, Map<String, ?> attributes) {
    int dot = operator.lastIndexOf('.');
    packet.putString(operator.substring(0, Math.max(dot, 0)));
    packet.putString(operator.substring(dot + 1));
    attributes.forEach((name, value) -> Attributes.write(packet, name, value));
    return attributes.values().stream()
        .filter(Tensor.class::isInstance)
        .map(Tensor.class::cast)
        .toList();
  }

  final T using(Tensor temporary, UnaryOperator<T> use) {
    try (temporary) {
      return use.apply(operand(temporary));
    }
  }

  final Tensor scalarLike(T other, Number value) {
    return Boxed.toTensor(scope, typeOf(other), List.of(value));
  }

  @SafeVarargs
  @SuppressWarnings("varargs")
  private T apply(String operator, T... inputs) {
    return call(operator, Map.of(), inputs);
  }

  private T reduce(String operator, T x, int[] axes) {
    return withVectors(
        operator, Map.of("keepdims", false), x, Arrays.stream(axes).asLongStream().toArray());
  }

  private T withVectors(String operator, Map<String, ?> attributes, T x, long[]... vectors) {
    List<Tensor> temporaries = new ArrayList<>();
    try {
      List<@Nullable T> inputs = new ArrayList<>(List.of(x));
      for (long[] values : vectors) {
        Tensor vector = scope.tensor(values, values.length);
        temporaries.add(vector);
        inputs.add(operand(vector));
      }
      return invoke(operator, attributes, 1, inputs).get(0);
    } finally {
      temporaries.forEach(Tensor::close);
    }
  }

  private int[] nonNegative(int[] axes, T x) {
    return Arrays.stream(axes)
        .map(axis -> axis < 0 && axis >= -rankOf(x) ? axis + rankOf(x) : axis)
        .toArray();
  }
}
