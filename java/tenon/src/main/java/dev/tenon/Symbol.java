package dev.tenon;

/** A value of a {@link Network}, which will be computed anew for each batch. */
public final class Symbol {
  final Network network;
  private final Port port;

  Symbol(Network network, Port port) {
    this.network = network;
    this.port = port;
  }

  /** Returns its name, and what is known of its type and shape. */
  public Port port() {
    return port;
  }

  @Override
  public String toString() {
    return port.toString();
  }
}
