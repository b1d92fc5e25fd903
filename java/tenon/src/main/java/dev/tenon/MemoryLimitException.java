package dev.tenon;

/**
 * A scope's limit would be passed, or an allocator has no more to give. Nothing has changed, so the
 * call can be tried again once there is room. For a limit, the message ends with the scope tree.
 */
public final class MemoryLimitException extends TenonException {
  private static final long serialVersionUID = 1L;

  /** Makes an exception with this message. */
  public MemoryLimitException(String message) {
    super(message);
  }
}
