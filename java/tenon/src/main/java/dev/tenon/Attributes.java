package dev.tenon;

import dev.tenon.internal.Nullable;
import dev.tenon.internal.Packet;
import dev.tenon.internal.Utf8;
import java.util.Arrays;

/** Writes an operator's attributes for src/jni/operator_methods.cpp. */
final class Attributes {
  private enum Kind {
    INT(0),
    FLOAT(1),
    STRING(2),
    TENSOR(3),
    INTS(4),
    FLOATS(5),
    STRINGS(6);

    private final int number;

    Kind(int number) {
      this.number = number;
    }
  }

  private Attributes() {}

  static void write(Packet packet, String name, @Nullable Object value) {
    packet.putString(name);
    if (value instanceof Float || value instanceof Double) {
      packet.putLong(Kind.FLOAT.number);
      packet.putFloat(((Number) value).floatValue());
    } else if (value instanceof Long || value instanceof Integer) {
      put(packet, Kind.INT, ((Number) value).longValue());
    } else if (value instanceof Boolean flag) {
      put(packet, Kind.INT, flag ? 1 : 0);
    } else if (value instanceof ElementType type) {
      put(packet, Kind.INT, type.onnxNumber());
    } else if (value instanceof Tensor tensor) {
      put(packet, Kind.TENSOR, tensor.handle);
    } else if (value instanceof String string) {
      packet.putLong(Kind.STRING.number);
      packet.putString(string);
    } else if (value instanceof long[] longs) {
      put(packet, Kind.INTS, longs.length);
      Arrays.stream(longs).forEach(packet::putLong);
    } else if (value instanceof int[] ints) {
      put(packet, Kind.INTS, ints.length);
      Arrays.stream(ints).forEach(packet::putLong);
    } else if (value instanceof float[] floats) {
      put(packet, Kind.FLOATS, floats.length);
      for (float item : floats) {
        packet.putFloat(item);
      }
    } else if (value instanceof String[] strings) {
      put(packet, Kind.STRINGS, strings.length);
      Arrays.stream(strings).forEach(packet::putString);
    } else {
      throw Arguments.mismatch(
          "a number, boolean, String, ElementType, Tensor, long[], int[], float[] or String[] for"
              + " attribute "
              + Utf8.quote(name),
          value);
    }
  }

  private static void put(Packet packet, Kind kind, long valueOrLength) {
    packet.putLong(kind.number);
    packet.putLong(valueOrLength);
  }
}
