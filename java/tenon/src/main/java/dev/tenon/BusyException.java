package dev.tenon;

/**
 * A model has as many runs, in progress and queued, as {@link LoadOptions#withConcurrency} allows.
 */
public final class BusyException extends TenonException {
  private static final long serialVersionUID = 1L;

  /** Makes an exception with this message. */
  public BusyException(String message) {
    super(message);
  }
}
