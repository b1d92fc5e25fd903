package dev.tenon;

import dev.tenon.internal.Native;

/** Where a scope's tensors live and its models run. Two that name the same device are equal. */
public final class Device {
  /** The host's own processors and memory. */
  public static final Device CPU = new Device(-1);

  private final int ordinal;

  private Device(int ordinal) {
    this.ordinal = ordinal;
  }

  /**
   * Returns an NVIDIA GPU, numbered as CUDA does. Whether it is there shows when a scope is opened
   * on it.
   */
  public static Device cuda(int ordinal) {
    if (ordinal < 0 || ordinal > Short.MAX_VALUE) {
      throw new IllegalArgumentException("there can be no CUDA device " + ordinal);
    }
    return new Device(ordinal);
  }

  @Override
  public boolean equals(Object other) {
    return other instanceof Device device && device.ordinal == ordinal;
  }

  @Override
  public int hashCode() {
    return ordinal;
  }

  /** Returns the device's name, such as {@code cpu} or {@code cuda:0}. */
  @Override
  public String toString() {
    return ordinal < 0 ? "cpu" : "cuda:" + ordinal;
  }

  long defaultAllocatorHandle() {
    return Native.DEFAULT_ALLOCATOR - 1 - ordinal;
  }
}
