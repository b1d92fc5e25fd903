package dev.tenon;

/**
 * How far the float32 operands of matrix products and convolutions may be rounded. Sums and tensors
 * stay float32.
 */
public enum Precision {
  /** Not at all. */
  FLOAT32(0),
  /** On a GPU, to 11 significant bits. */
  TF32(1),
  /** The same, and to magnitudes up to 65,504. */
  FLOAT16(2),
  /** To 8 significant bits, on a CPU with AVX-512 BF16. A GPU takes it as {@link #TF32}. */
  BFLOAT16(3);

  /** As in tenon::Precision. */
  final int number;

  Precision(int number) {
    this.number = number;
  }
}
