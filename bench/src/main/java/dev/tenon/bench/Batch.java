package dev.tenon.bench;

import java.util.Arrays;
import java.util.Random;
import java.util.stream.Stream;

/** Random tokens with no padding, so that neither engine has anything to skip. */
final class Batch {
  private static final int VOCABULARY = 30_522;

  final long[] shape;
  final long[] ids;
  final long[] types;
  final long[] mask;

  /** Takes a size such as "32x128". */
  Batch(String size) {
    shape = Stream.of(size.split("x", -1)).mapToLong(Long::parseLong).toArray();
    ids = new Random(1).longs(shape[0] * shape[1], 0, VOCABULARY).toArray();
    types = new long[ids.length];
    mask = new long[ids.length];
    Arrays.fill(mask, 1);
  }
}
