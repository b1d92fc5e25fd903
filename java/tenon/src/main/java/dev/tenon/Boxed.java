package dev.tenon;

import static dev.tenon.Arguments.mismatch;

import java.math.BigDecimal;
import java.math.BigInteger;
import java.nio.LongBuffer;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;

/** Tensors from and to boxed values, for scalars and for the keys and values of maps. */
final class Boxed {
  private Boxed() {}

  /** A float is rounded to the type. An integer type refuses what it can't hold exactly. */
  static Tensor toTensor(Scope scope, ElementType type, List<?> items, long... shape) {
    return switch (type) {
      case STRING -> scope.tensor(items.stream().map(Boxed::string).toArray(String[]::new), shape);
      case FLOAT32 -> {
        float[] floats = new float[items.size()];
        for (int i = 0; i < floats.length; i++) {
          floats[i] = number(items.get(i)).floatValue();
        }
        yield scope.tensor(floats, shape);
      }
      case FLOAT64, FLOAT16, BFLOAT16 -> {
        double[] doubles = items.stream().mapToDouble(item -> number(item).doubleValue()).toArray();
        yield narrow(scope, scope.tensor(doubles, shape), type);
      }
      case INT8, INT16, INT32, INT64 -> integers(scope, type, true, items, shape);
      case UINT8, UINT16, UINT32, UINT64 -> integers(scope, type, false, items, shape);
      default -> throw new IllegalArgumentException("a Java number cannot become " + type);
    };
  }

  /** The elements of a type that ONNX's maps may have. */
  static List<?> fromTensor(Tensor tensor) {
    return switch (tensor.type()) {
      case STRING -> Arrays.asList(tensor.toStringArray());
      case INT64 -> Arrays.stream(tensor.toLongArray()).boxed().toList();
      case FLOAT64 -> Arrays.stream(tensor.toDoubleArray()).boxed().toList();
      case FLOAT32 -> {
        float[] floats = tensor.toFloatArray();
        yield IntStream.range(0, floats.length).mapToObj(i -> floats[i]).toList();
      }
      default -> throw new UnsupportedOperationException("a map cannot hold " + tensor.type());
    };
  }

  private static Tensor integers(
      Scope scope, ElementType type, boolean signed, List<?> items, long[] shape) {
    int bits = type.byteSize() * Byte.SIZE - (signed ? 1 : 0);
    long[] values = new long[items.size()];
    for (int i = 0; i < values.length; i++) {
      BigInteger value = whole(number(items.get(i)), type);
      if (value.bitLength() > bits || (!signed && value.signum() < 0)) {
        throw mismatch("a number that " + type + " can hold", items.get(i));
      }
      values[i] = value.longValue();
    }
    ElementType wide = signed ? ElementType.INT64 : ElementType.UINT64;
    return narrow(scope, scope.tensor(wide, LongBuffer.wrap(values), shape), type);
  }

  private static BigInteger whole(Number number, ElementType type) {
    try {
      boolean isFloat = number instanceof Double || number instanceof Float;
      return (isFloat ? new BigDecimal(number.doubleValue()) : new BigDecimal(number.toString()))
          .toBigIntegerExact();
    } catch (ArithmeticException | NumberFormatException e) {
      throw new IllegalArgumentException(
          "expected a whole number for " + type + ", got " + number, e);
    }
  }

  private static Tensor narrow(Scope scope, Tensor wide, ElementType type) {
    if (wide.type() == type) {
      return wide;
    }
    try (wide) {
      return scope.ops().cast(wide, type);
    }
  }

  private static Number number(Object item) {
    if (item instanceof Number number) {
      return number;
    }
    throw mismatch("a number", item);
  }

  private static String string(Object item) {
    if (item instanceof String string) {
      return string;
    }
    throw mismatch("a String", item);
  }
}
