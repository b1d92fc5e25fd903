package dev.tenon;

/**
 * How far a GPU may round the float32 operands of matrix products and convolutions. Sums and
 * tensors stay float32, and the CPU never rounds.
 */
public enum Precision {
  /** Not at all. */
  FLOAT32(0),
  /** To 11 significant bits. */
  TF32(1),
  /** The same, and to magnitudes up to 65,504. */
  FLOAT16(2);

  /** As in tenon::Precision. */
  final int number;

  Precision(int number) {
    this.number = number;
  }
}
