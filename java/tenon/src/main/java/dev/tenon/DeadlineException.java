package dev.tenon;

import java.util.concurrent.CancellationException;

/** A call was stopped by {@link Scope#setDeadline}. */
public final class DeadlineException extends CancellationException {
  private static final long serialVersionUID = 1L;

  /** Makes an exception with this message. */
  public DeadlineException(String message) {
    super(message);
  }
}
