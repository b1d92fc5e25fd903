package dev.tenon;

import java.nio.Buffer;
import java.nio.ByteBuffer;
import java.nio.DoubleBuffer;
import java.nio.FloatBuffer;
import java.nio.IntBuffer;
import java.nio.LongBuffer;
import java.nio.ShortBuffer;
import java.util.Locale;

/** The Java types that carry elements, with the buffer operations that NIO has no supertype for. */
enum Primitive {
  BYTE('B', ElementType.INT8),
  SHORT('S', ElementType.INT16),
  INT('I', ElementType.INT32),
  LONG('J', ElementType.INT64),
  FLOAT('F', ElementType.FLOAT32),
  DOUBLE('D', ElementType.FLOAT64);

  private final char descriptor;
  private final ElementType defaultType;

  Primitive(char descriptor, ElementType defaultType) {
    this.descriptor = descriptor;
    this.defaultType = defaultType;
  }

  static Primitive of(Buffer buffer) {
    if (buffer instanceof FloatBuffer) {
      return FLOAT;
    } else if (buffer instanceof LongBuffer) {
      return LONG;
    } else if (buffer instanceof ByteBuffer) {
      return BYTE;
    } else if (buffer instanceof IntBuffer) {
      return INT;
    } else if (buffer instanceof DoubleBuffer) {
      return DOUBLE;
    } else if (buffer instanceof ShortBuffer) {
      return SHORT;
    }
    throw new IllegalArgumentException("no tensor type matches a " + buffer.getClass().getName());
  }

  static Primitive of(ElementType type) {
    return switch (type.byteSize()) {
      case 1 -> BYTE;
      case 2 -> SHORT;
      case 4 -> type == ElementType.FLOAT32 ? FLOAT : INT;
      case 8 -> type == ElementType.FLOAT64 ? DOUBLE : LONG;
      default -> throw new IllegalArgumentException(type + " elements are not primitives");
    };
  }

  /** The JVM's letter for this type. */
  char descriptor() {
    return descriptor;
  }

  ElementType defaultType() {
    return defaultType;
  }

  void requireHolds(ElementType type) {
    if (of(type) != this) {
      throw new IllegalArgumentException(
          "%s elements are held in %s, not %s; Ops.cast converts a tensor"
              .formatted(type, of(type).javaName(), javaName()));
    }
  }

  /** The bytes that remain in the buffer as this type, in the buffer's byte order. */
  Buffer view(ByteBuffer bytes) {
    return switch (this) {
      case BYTE -> bytes.slice();
      case SHORT -> bytes.asShortBuffer();
      case INT -> bytes.asIntBuffer();
      case LONG -> bytes.asLongBuffer();
      case FLOAT -> bytes.asFloatBuffer();
      case DOUBLE -> bytes.asDoubleBuffer();
    };
  }

  Buffer allocate(int length) {
    return switch (this) {
      case BYTE -> ByteBuffer.allocate(length);
      case SHORT -> ShortBuffer.allocate(length);
      case INT -> IntBuffer.allocate(length);
      case LONG -> LongBuffer.allocate(length);
      case FLOAT -> FloatBuffer.allocate(length);
      case DOUBLE -> DoubleBuffer.allocate(length);
    };
  }

  /** Moves neither position. Returns {@code to}. */
  Buffer copy(Buffer from, int fromIndex, Buffer to, int toIndex, int count) {
    return switch (this) {
      case BYTE -> ((ByteBuffer) to).put(toIndex, (ByteBuffer) from, fromIndex, count);
      case SHORT -> ((ShortBuffer) to).put(toIndex, (ShortBuffer) from, fromIndex, count);
      case INT -> ((IntBuffer) to).put(toIndex, (IntBuffer) from, fromIndex, count);
      case LONG -> ((LongBuffer) to).put(toIndex, (LongBuffer) from, fromIndex, count);
      case FLOAT -> ((FloatBuffer) to).put(toIndex, (FloatBuffer) from, fromIndex, count);
      case DOUBLE -> ((DoubleBuffer) to).put(toIndex, (DoubleBuffer) from, fromIndex, count);
    };
  }

  private String javaName() {
    return name().toLowerCase(Locale.ROOT) + "s";
  }
}
