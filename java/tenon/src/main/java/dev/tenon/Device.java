package dev.tenon;

/** Where a scope's memory lives. */
public final class Device {
  /** The host's own memory. */
  public static final Device CPU = new Device("cpu");

  private final String name;

  private Device(String name) {
    this.name = name;
  }

  /** Returns the device's name, such as {@code cpu}. */
  @Override
  public String toString() {
    return name;
  }
}
