package dev.tenon;

import static java.util.Objects.requireNonNull;

import dev.tenon.internal.Packet;
import java.util.function.Function;

/**
 * What a trainer minimizes: a mean over the batch. The built-in losses compare the first output
 * with a new input, {@code labels}. Instances are immutable.
 */
public final class Loss {
  // Numbered as tenon::Loss::Kind.
  private static final int CROSS_ENTROPY = 0;
  private static final int BINARY_CROSS_ENTROPY = 1;
  private static final int MEAN_SQUARED = 2;
  private static final int L1 = 3;
  private static final int VALUE = 4;

  private final int kind;
  private final Function<Network, String> value;
  private final String labels;
  private final int classAxis;

  private Loss(int kind, Function<Network, String> value, String labels, int classAxis) {
    this.kind = kind;
    this.value = value;
    this.labels = labels;
    this.classAxis = classAxis;
  }

  private Loss(int kind) {
    this(kind, network -> "", "labels", -1);
  }

  /**
   * Of logits, against int64 classes. A label of -100 is left out. If the model ends in a softmax,
   * the logits before it are used.
   */
  public static Loss crossEntropy() {
    return new Loss(CROSS_ENTROPY);
  }

  /**
   * Of logits, against float32 labels from 0 to 1. If the model ends in a sigmoid, the logits
   * before it are used.
   */
  public static Loss binaryCrossEntropy() {
    return new Loss(BINARY_CROSS_ENTROPY);
  }

  /** The squared difference from float32 labels. */
  public static Loss meanSquared() {
    return new Loss(MEAN_SQUARED);
  }

  /** The absolute difference from float32 labels. */
  public static Loss l1() {
    return new Loss(L1);
  }

  /** A loss that the model itself computes. */
  public static Loss output(String name) {
    return new Loss(VALUE).of(name);
  }

  /** A loss of the caller's own. It is composed after the head, and is not exported. */
  public static Loss composed(Function<Network, Symbol> compose) {
    requireNonNull(compose);
    return new Loss(VALUE, network -> network.nameOf(compose.apply(network)), "", -1);
  }

  /** Takes the predictions from this output or inner value. */
  public Loss of(String name) {
    requireNonNull(name);
    return new Loss(kind, network -> name, labels, classAxis);
  }

  /** Names the input for the labels. */
  public Loss withLabels(String name) {
    return new Loss(kind, value, requireNonNull(name), classAxis);
  }

  /** Says where cross-entropy finds the classes. The default is the last axis. */
  public Loss withClassAxis(int axis) {
    return new Loss(kind, value, labels, axis);
  }

  void write(Packet packet, Network network) {
    packet.putLong(kind);
    packet.putString(value.apply(network));
    packet.putString(labels);
    packet.putLong(classAxis);
  }
}
