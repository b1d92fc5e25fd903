package dev.tenon;

import static dev.tenon.Support.assertFails;
import static dev.tenon.Support.testModel;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertSame;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.CharBuffer;
import java.nio.FloatBuffer;
import java.nio.LongBuffer;
import java.nio.ReadOnlyBufferException;
import java.nio.ShortBuffer;
import java.util.Map;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

class TensorTest {
  @AutoClose final Environment env = Environment.builder().threads(1).build();

  private Tensor throughModel(Tensor x) {
    return env.load(testModel("identity_" + x.type())).run(env, Map.of("x", x)).tensor("y");
  }

  @Test
  void everyPrimitiveArraySurvivesARun() {
    float[] floats = {1.5f, -0f, Float.NaN, Float.MIN_VALUE};
    double[] doubles = {Math.PI, Double.NEGATIVE_INFINITY};
    long[] longs = {Long.MIN_VALUE, Long.MAX_VALUE};
    int[] ints = {Integer.MIN_VALUE, 7};
    short[] shorts = {Short.MIN_VALUE, 7};
    byte[] bytes = {-128, 127};
    boolean[] flags = {true, false, true};
    assertArrayEquals(floats, throughModel(env.tensor(floats, 2, 2)).toFloatArray());
    assertArrayEquals(doubles, throughModel(env.tensor(doubles, 2)).toDoubleArray());
    assertArrayEquals(longs, throughModel(env.tensor(longs, 1, 2)).toLongArray());
    assertArrayEquals(ints, throughModel(env.tensor(ints, 2)).toIntArray());
    assertArrayEquals(shorts, throughModel(env.tensor(shorts, 2)).toShortArray());
    assertArrayEquals(bytes, throughModel(env.tensor(bytes, 2)).toByteArray());
    assertArrayEquals(flags, throughModel(env.tensor(flags, 3)).toBooleanArray());
  }

  @ParameterizedTest
  @EnumSource(
      names = {"STRING", "UNDEFINED"},
      mode = EnumSource.Mode.EXCLUDE)
  void elementTypesAgreeWithTheEngine(ElementType type) {
    Tensor tensor = env.tensor(type, ByteBuffer.allocate(3 * type.byteSize()), 3);
    assertEquals(type, env.ops().call("Identity", Map.of(), tensor).type());
  }

  @Test
  void isIndependentOfTheCallersArrays() {
    float[] data = {1, 2};
    long[] shape = {1, 2};
    Tensor tensor = env.tensor(data, shape);
    data[0] = 9;
    shape[0] = 9;
    tensor.shape()[1] = 9;
    assertArrayEquals(new float[] {1, 2}, tensor.toFloatArray());
    assertArrayEquals(new long[] {1, 2}, tensor.shape());
    assertEquals(2, tensor.size(-1));
  }

  @Test
  void mayBeAScalarOrEmpty() {
    assertEquals(0, throughModel(env.tensor(new float[] {3})).rank());
    Tensor empty = throughModel(env.tensor(FloatBuffer.allocate(0).asReadOnlyBuffer(), 2, 0));
    assertArrayEquals(new long[] {2, 0}, empty.shape());
    assertEquals(0, empty.toFloatArray().length);
    assertEquals(0, empty.copyTo(ByteBuffer.allocateDirect(0)).position());
  }

  @Test
  void stringsAreRealUtf8() {
    String[] strings = {"", "a\0b", "🦊 Zoë 東京", "x".repeat(100_000)};
    assertArrayEquals(strings, throughModel(env.tensor(strings, 2, 2)).toStringArray());
  }

  @Test
  void refusesAnUnpairedSurrogate() {
    assertFails(
        IllegalArgumentException.class,
        () -> env.tensor(new String[] {"ok", "a\ud83e"}, 2),
        "surrogate at index 1");
    assertFails(IllegalArgumentException.class, () -> env.newScope("\udd8a"), "surrogate");
  }

  @Test
  void padsRowsAndMasksThem() {
    long[][] rows = {{5, 6, 7}, {}, {8}};
    Tensor padded = env.padded(rows, -1);
    assertArrayEquals(new long[] {3, 3}, padded.shape());
    assertArrayEquals(new long[] {5, 6, 7, -1, -1, -1, 8, -1, -1}, padded.toLongArray());
    assertArrayEquals(new long[] {1, 1, 1, 0, 0, 0, 1, 0, 0}, env.mask(rows).toLongArray());
    assertArrayEquals(new long[] {0, 0}, env.padded(new long[0][], 0).shape());
  }

  @ParameterizedTest
  @CsvSource({"true,true", "true,false", "false,true", "false,false"})
  void buffersKeepTheirByteOrderAndPosition(boolean direct, boolean bigEndian) {
    float[] values = new float[20_001];
    for (int i = 0; i < values.length; i++) {
      values[i] = i * 0.5f;
    }
    int end = 3 + values.length * Float.BYTES;
    ByteOrder order = bigEndian ? ByteOrder.BIG_ENDIAN : ByteOrder.LITTLE_ENDIAN;
    ByteBuffer bytes =
        (direct ? ByteBuffer.allocateDirect(end + 5) : ByteBuffer.allocate(end + 5)).order(order);

    env.tensor(values, values.length).copyTo(bytes.position(3));
    assertEquals(end, bytes.position());
    assertEquals(10_000f, bytes.getFloat(end - Float.BYTES));
    assertEquals(0, bytes.get(end));

    ByteBuffer source = bytes.flip().position(3).asReadOnlyBuffer().order(order);
    assertArrayEquals(
        values, env.tensor(ElementType.FLOAT32, source, values.length).toFloatArray());
    assertArrayEquals(values, env.tensor(source.asFloatBuffer(), values.length).toFloatArray());
    assertEquals(3, source.position());
  }

  @Test
  void heapBuffersKeepTheirOffset() {
    long[] backing = {0, 1, 2, 3, 4, 5};
    Tensor tensor = env.tensor(LongBuffer.wrap(backing, 1, 4).slice().position(2), 2);
    assertArrayEquals(new long[] {3, 4}, tensor.toLongArray());
    tensor.copyTo(LongBuffer.wrap(backing).slice(1, 3));
    assertArrayEquals(new long[] {0, 3, 4, 3, 4, 5}, backing);
  }

  @Test
  void takesOtherTypesAsBits() {
    Tensor half = env.tensor(ElementType.FLOAT16, ShortBuffer.wrap(new short[] {0x3c00}), 1);
    Tensor unsigned = env.tensor(ElementType.UINT8, ByteBuffer.wrap(new byte[] {-1}), 1);
    Tensor flags = env.tensor(ElementType.BOOL, ByteBuffer.wrap(new byte[] {0, 7}), 2);
    assertArrayEquals(new float[] {1}, env.ops().cast(half, ElementType.FLOAT32).toFloatArray());
    assertArrayEquals(new int[] {255}, env.ops().cast(unsigned, ElementType.INT32).toIntArray());
    assertArrayEquals(new byte[] {0, 1}, flags.toByteArray());
  }

  @Test
  void copiesIntoTheFrontOfACallersArray() {
    float[] target = {9, 9, 9};
    assertSame(target, env.tensor(new float[] {1, 2}, 2).copyTo(target));
    assertArrayEquals(new float[] {1, 2, 9}, target);
  }

  @Test
  void misuseNamesTheCauseAndLeavesNothing() {
    Tensor x = env.tensor(new float[6], 2, 3);
    long before = env.liveBytes();
    Class<IllegalArgumentException> bad = IllegalArgumentException.class;
    assertFails(bad, () -> env.tensor(new float[5], 2, 3), "[2, 3]", "6", "5");
    assertFails(bad, () -> env.tensor(new float[5]), "need a shape");
    assertFails(bad, () -> env.tensor(new float[6], -2, -3), "-2");
    assertFails(bad, () -> env.tensor(new float[0], 1L << 32, 1L << 32));
    assertFails(
        UnsupportedOperationException.class,
        () -> env.tensor(new float[0], new long[100]),
        "at most 12 axes");
    assertFails(bad, () -> env.tensor(ElementType.FLOAT32, ByteBuffer.allocate(5), 1), "5 bytes");
    assertFails(bad, () -> env.tensor(ElementType.INT32, FloatBuffer.allocate(1), 1), "int32");
    assertFails(bad, () -> env.tensor(ElementType.STRING, ByteBuffer.allocate(16), 1), "string");
    assertFails(bad, () -> env.tensor(CharBuffer.allocate(1), 1), "CharBuffer");
    assertFails(bad, x::toIntArray, "float32", "cast");
    assertFails(bad, x::toByteArray, "float32");
    assertFails(bad, x::toBooleanArray, "float32 [2, 3]");
    assertFails(bad, x::toStringArray, "float32 [2, 3]");
    assertFails(bad, () -> x.copyTo(new float[5]), "6 elements", "room for 5");
    assertFails(bad, () -> x.size(2), "axis 2");
    assertFails(
        ReadOnlyBufferException.class, () -> x.copyTo(FloatBuffer.allocate(6).asReadOnlyBuffer()));
    assertFails(NullPointerException.class, () -> env.tensor(new String[1], 1));
    assertEquals(before, env.liveBytes());
  }
}
