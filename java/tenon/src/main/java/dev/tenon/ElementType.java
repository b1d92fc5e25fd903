package dev.tenon;

import java.util.Locale;

/** The type of a tensor's elements. A type narrower than a byte takes the low bits of one byte. */
public enum ElementType {
  /** A {@code float}. */
  FLOAT32(1, 4),
  /** A {@code double}. */
  FLOAT64(11, 8),
  /** IEEE half precision, as the bits of a {@code short}. */
  FLOAT16(10, 2),
  /** The top half of a {@code float}, as the bits of a {@code short}. */
  BFLOAT16(16, 2),
  /** A {@code byte}. */
  INT8(3, 1),
  /** A {@code short}. */
  INT16(5, 2),
  /** An {@code int}. */
  INT32(6, 4),
  /** A {@code long}. */
  INT64(7, 8),
  /** Unsigned, as the bits of a {@code byte}. */
  UINT8(2, 1),
  /** Unsigned, as the bits of a {@code short}. */
  UINT16(4, 2),
  /** Unsigned, as the bits of an {@code int}. */
  UINT32(12, 4),
  /** Unsigned, as the bits of a {@code long}. */
  UINT64(13, 8),
  /** A {@code boolean}. */
  BOOL(9, 1),
  /** Text, which the engine holds as UTF-8. */
  STRING(8, 0),
  /** An 8-bit float with 4 exponent bits and no infinity. */
  FLOAT8E4M3FN(17, 1),
  /** An 8-bit float with 4 exponent bits and no infinity or negative zero. */
  FLOAT8E4M3FNUZ(18, 1),
  /** An 8-bit float with 5 exponent bits. */
  FLOAT8E5M2(19, 1),
  /** An 8-bit float with 5 exponent bits and no infinity or negative zero. */
  FLOAT8E5M2FNUZ(20, 1),
  /** A power of two in 8 bits. */
  FLOAT8E8M0(24, 1),
  /** A 6-bit float with 2 exponent bits. */
  FLOAT6E2M3(27, 1),
  /** A 6-bit float with 3 exponent bits. */
  FLOAT6E3M2(28, 1),
  /** A 4-bit float. */
  FLOAT4E2M1(23, 1),
  /** A signed 4-bit integer. */
  INT4(22, 1),
  /** An unsigned 4-bit integer. */
  UINT4(21, 1),
  /** A signed 2-bit integer. */
  INT2(26, 1),
  /** An unsigned 2-bit integer. */
  UINT2(25, 1),
  /** The type of a {@link Port} that declares none. No tensor has it. */
  UNDEFINED(0, 0);

  private static final ElementType[] ALL = values();

  private final int onnxNumber;
  private final int byteSize;

  ElementType(int onnxNumber, int byteSize) {
    this.onnxNumber = onnxNumber;
    this.byteSize = byteSize;
  }

  /** Returns the bytes that one element takes in an array or buffer, or 0 if that isn't fixed. */
  public int byteSize() {
    return byteSize;
  }

  /** Returns the name used in messages, such as {@code float32}. */
  @Override
  public String toString() {
    return name().toLowerCase(Locale.ROOT);
  }

  int onnxNumber() {
    return onnxNumber;
  }

  static ElementType fromOnnx(long number) {
    for (ElementType type : ALL) {
      if (type.onnxNumber == number) {
        return type;
      }
    }
    throw new TenonException("the native library has an unknown element type, " + number);
  }
}
