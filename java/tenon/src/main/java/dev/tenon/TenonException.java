package dev.tenon;

/** A failure that the JDK has no exception for. */
public class TenonException extends RuntimeException {
  private static final long serialVersionUID = 1L;

  /** Makes an exception with this message. */
  public TenonException(String message) {
    super(message);
  }

  /** Makes an exception with this message and cause. */
  public TenonException(String message, Throwable cause) {
    super(message, cause);
  }
}
