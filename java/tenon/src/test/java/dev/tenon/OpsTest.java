package dev.tenon;

import static dev.tenon.Support.assertFails;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;

import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

@SuppressWarnings(
    "NullAway") // It cannot see that Ops.call takes null: our annotation isn't in class files.
class OpsTest {
  @AutoClose final Environment env = Environment.builder().threads(1).build();
  final Tensor x = env.tensor(new float[] {1, 2, 3, 4, 5, 6}, 2, 3);

  /** Also holds that the result is all that the call leaves in its scope. */
  private void check(Function<Ops, Tensor> call, String shape, double... expected) {
    try (Scope scope = env.newScope("maths")) {
      long empty = scope.liveBytes();
      Tensor result = call.apply(scope.ops());
      assertEquals(shape, Arrays.toString(result.shape()));
      assertArrayEquals(
          expected, env.ops().cast(result, ElementType.FLOAT64).toDoubleArray(), 1e-5);
      result.close();
      assertEquals(empty, scope.liveBytes());
    }
  }

  @Test
  void arithmeticBroadcasts() {
    Tensor row = env.tensor(new float[] {1, 2, 3}, 3);
    check(ops -> ops.add(x, row), "[2, 3]", 2, 4, 6, 5, 7, 9);
    check(ops -> ops.subtract(x, row), "[2, 3]", 0, 0, 0, 3, 3, 3);
    check(ops -> ops.multiply(x, row), "[2, 3]", 1, 4, 9, 4, 10, 18);
    check(ops -> ops.divide(x, row), "[2, 3]", 1, 1, 1, 4, 2.5, 2);
    check(ops -> ops.pow(row, row), "[3]", 1, 4, 27);
  }

  @Test
  void aNumberTakesTheTensorsType() {
    Tensor floats = env.tensor(new float[] {1, 4}, 2);
    Tensor bytes = env.tensor(new byte[] {7, -7}, 2);
    Tensor halves = env.ops().cast(floats, ElementType.FLOAT16);
    check(ops -> ops.add(floats, 1), "[2]", 2, 5);
    check(ops -> ops.subtract(floats, 0.5), "[2]", 0.5, 3.5);
    check(ops -> ops.subtract(1, floats), "[2]", 0, -3);
    check(ops -> ops.divide(2, floats), "[2]", 2, 0.5);
    check(ops -> ops.pow(floats, 0.5), "[2]", 1, 2);
    check(ops -> ops.divide(bytes, 2.0), "[2]", 3, -3);
    check(ops -> ops.multiply(halves, 0.25), "[2]", 0.25, 1);
    assertArrayEquals(
        new long[] {Long.MAX_VALUE},
        env.ops().add(env.tensor(new long[] {1}), Long.MAX_VALUE - 1).toLongArray());
    assertFails(
        IllegalArgumentException.class, () -> env.ops().multiply(bytes, 0.5), "0.5", "int8");
    assertFails(IllegalArgumentException.class, () -> env.ops().add(bytes, 128), "128", "int8");
    assertFails(IllegalArgumentException.class, () -> env.ops().add(bytes, Double.NaN), "NaN");
  }

  @Test
  void appliesFunctions() {
    Tensor v = env.tensor(new float[] {-1, 0.25f}, 2);
    check(ops -> ops.negate(v), "[2]", 1, -0.25);
    check(ops -> ops.abs(v), "[2]", 1, 0.25);
    check(ops -> ops.sqrt(v), "[2]", Double.NaN, 0.5);
    check(ops -> ops.exp(v), "[2]", Math.exp(-1), Math.exp(0.25));
    check(ops -> ops.cast(v, ElementType.INT32), "[2]", -1, 0);
  }

  @Test
  void reduces() {
    check(ops -> ops.sum(x), "[]", 21);
    check(ops -> ops.sum(x, 0), "[3]", 5, 7, 9);
    check(ops -> ops.mean(x, -1), "[2]", 2, 5);
    check(ops -> ops.max(x, 0, 1), "[]", 6);
    check(ops -> ops.min(x, 1), "[2]", 1, 4);
    check(ops -> ops.argMax(x, -1), "[2]", 2, 2);
    check(ops -> ops.argMin(x, 0), "[3]", 0, 0, 0);
    Tensor mask = env.mask(new long[][] {{9, 9, 9}, {9, 9}});
    check(ops -> ops.maskedMean(x, mask), "[2]", 2, 4.5);
  }

  @Test
  void multipliesAndScalesVectors() {
    Tensor square = env.tensor(new float[] {3, 4, 0, 0}, 2, 2);
    double low = 1 / (1 + Math.E);
    check(ops -> ops.matmul(square, x), "[2, 3]", 19, 26, 33, 0, 0, 0);
    check(ops -> ops.normalize(square), "[2, 2]", 0.6, 0.8, 0, 0);
    check(ops -> ops.normalize(square, 0), "[2, 2]", 1, 1, 0, 0);
    check(ops -> ops.softmax(square), "[2, 2]", low, 1 - low, 0.5, 0.5);
  }

  @Test
  void rearranges() {
    Tensor empty = env.tensor(new float[0], 3, 0);
    check(ops -> ops.reshape(x, -1, 2), "[3, 2]", 1, 2, 3, 4, 5, 6);
    check(ops -> ops.reshape(empty, 0, 5), "[0, 5]");
    check(ops -> ops.transpose(x), "[3, 2]", 1, 4, 2, 5, 3, 6);
    check(ops -> ops.transpose(x, -1, 0), "[3, 2]", 1, 4, 2, 5, 3, 6);
    check(ops -> ops.slice(x, 1, -2, 99), "[2, 2]", 2, 3, 5, 6);
    check(ops -> ops.slice(x, 1, -1, Long.MIN_VALUE, -2), "[2, 2]", 3, 1, 6, 4);
    check(ops -> ops.concat(1, x, x), "[2, 6]", 1, 2, 3, 1, 2, 3, 4, 5, 6, 4, 5, 6);
  }

  @Test
  void callsAnyOperatorWithAnyAttribute() {
    Tensor one = env.tensor(new float[] {1}, 1);
    Tensor scale = env.tensor(new float[] {1, 1, 1}, 3);
    double gelu = 0.5 * (1 + Math.tanh(Math.sqrt(2 / Math.PI) * 1.044715));
    check(ops -> ops.call("Gelu", Map.of("approximate", "tanh"), one), "[1]", gelu);
    check(ops -> ops.call("Constant", Map.of("value", one)), "[1]", 1);
    check(ops -> ops.call("Constant", Map.of("value_float", 2.5)), "[]", 2.5);
    check(ops -> ops.call("Constant", Map.of("value_floats", new float[] {1, 2})), "[2]", 1, 2);
    check(ops -> ops.call("Constant", Map.of("value_ints", new long[] {3, 4})), "[2]", 3, 4);
    String[] words = {"🦊", "\0"};
    assertArrayEquals(
        words, env.ops().call("Constant", Map.of("value_strings", words)).toStringArray());
    List<Tensor> results = env.ops().call("LayerNormalization", Map.of(), 2, x, scale, null);
    assertArrayEquals(new float[] {2, 5}, results.get(1).toFloatArray(), 1e-6f);
  }

  @Test
  void misuseNamesTheCauseAndLeavesNothing() {
    Ops ops = env.ops();
    Tensor ints = env.tensor(new int[] {1}, 1);
    long before = env.liveBytes();
    Class<IllegalArgumentException> bad = IllegalArgumentException.class;
    assertFails(bad, () -> ops.add(x, ints), "float32", "int32");
    assertFails(bad, () -> ops.matmul(x, x), "[2, 3]");
    assertFails(bad, () -> ops.sum(x, 2), "axis 2");
    assertFails(bad, () -> ops.reshape(x, 4), "4");
    assertFails(bad, () -> ops.slice(x, 0, 0, 1, 0), "step");
    assertFails(bad, () -> ops.concat(0));
    assertFails(
        UnsupportedOperationException.class,
        () -> ops.call("Relu", Map.of("alhpa", 1), x),
        "alhpa");
    assertFails(bad, () -> ops.call("Relu", Map.of("a", List.of()), x), "attribute \"a\"");
    assertFails(bad, () -> ops.call("Add", Map.of(), x, null), "Add");
    assertFails(bad, () -> ops.call("Relu", Map.of(), Integer.MAX_VALUE, x));
    assertFails(
        UnsupportedOperationException.class, () -> ops.call("com.example.Foo", Map.of(), x), "Foo");
    assertEquals(before, env.liveBytes());
  }
}
