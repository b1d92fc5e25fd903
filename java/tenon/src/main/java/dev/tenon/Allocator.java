package dev.tenon;

import dev.tenon.internal.Native;
import dev.tenon.internal.NativeLibrary;
import dev.tenon.internal.Nullable;
import dev.tenon.internal.Utf8;

/** Where a scope's bytes come from: the device's default, or a {@linkplain Scope#newPool pool}. */
public final class Allocator extends Resource {
  static final Allocator DEFAULT =
      new Allocator(Native.DEFAULT_ALLOCATOR, null, "default", Device.CPU);

  /**
   * An allocator's counts at one moment.
   *
   * @param liveBytes bytes in blocks that are in use
   * @param peakBytes the most that {@code liveBytes} has ever been
   * @param cachedBytes bytes held for reuse and in no block
   * @param liveBlocks blocks that are in use
   * @param totalBlocks blocks ever handed out
   */
  public record Statistics(
      long liveBytes, long peakBytes, long cachedBytes, long liveBlocks, long totalBlocks) {}

  private final String name;

  private final Device device;

  Allocator(long handle, @Nullable Scope owner, String name, Device device) {
    super(handle, owner);
    this.device = device;
    this.name = name;
  }

  /** Returns the CPU's default allocator, which all environments share. */
  public static Allocator defaultAllocator() {
    NativeLibrary.load();
    return DEFAULT;
  }

  static Allocator defaultOf(Device device) {
    if (device.equals(Device.CPU)) {
      return DEFAULT;
    }
    NativeLibrary.loadCudaFromClassPath();
    return new Allocator(device.defaultAllocatorHandle(), null, "default", device);
  }

  /** Returns the name that this allocator has in dumps and messages. */
  public String name() {
    return name;
  }

  /** Returns where this allocator's memory lives. */
  public Device device() {
    return device;
  }

  /** Returns whether this is its device's default allocator, which is never closed. */
  public boolean isDefault() {
    return handle == device.defaultAllocatorHandle();
  }

  /** Returns the counts as they are now. */
  public Statistics statistics() {
    long[] fields = call(() -> Native.allocatorStatistics(handle));
    return new Statistics(fields[0], fields[1], fields[2], fields[3], fields[4]);
  }

  @Override
  public boolean isClosed() {
    return !isDefault() && super.isClosed();
  }

  /**
   * Refuses new blocks from now on. Those in use stay valid, and the pool's memory goes with the
   * last of them. Closing a default allocator does nothing.
   */
  @Override
  public void close() {
    if (!isDefault()) {
      super.close();
    }
  }

  @Override
  public String toString() {
    return "allocator " + Utf8.quote(name);
  }
}
