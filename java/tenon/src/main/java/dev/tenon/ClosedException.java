package dev.tenon;

/** A resource was used after it, or a scope above it, was closed. The message says which. */
public final class ClosedException extends IllegalStateException {
  private static final long serialVersionUID = 1L;

  /** Makes an exception with this message. */
  public ClosedException(String message) {
    super(message);
  }
}
