package dev.tenon;

/** What was given to load is not a well-formed ONNX model. */
public final class InvalidModelException extends TenonException {
  private static final long serialVersionUID = 1L;

  /** Makes an exception with this message. */
  public InvalidModelException(String message) {
    super(message);
  }
}
