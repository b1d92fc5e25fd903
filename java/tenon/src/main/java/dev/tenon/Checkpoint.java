package dev.tenon;

import dev.tenon.internal.Native;
import dev.tenon.internal.Packet;
import dev.tenon.internal.Utf8;
import java.nio.file.Path;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;

/** A trainer's state in memory, in the format that ONNX Runtime has too. Thread-safe. */
public final class Checkpoint extends Resource {
  private record Description(
      long steps, List<Parameter> parameters, Map<String, Object> properties) {}

  private final String name;

  Checkpoint(long handle, Scope owner, String name) {
    super(handle, owner);
    this.name = name;
  }

  /**
   * Reads a file that Tenon or ONNX Runtime saved.
   *
   * @throws InvalidModelException if it is truncated, altered or not a checkpoint
   */
  public static Checkpoint load(Scope scope, Path file) {
    return new Checkpoint(
        scope.allocate(() -> Native.loadCheckpoint(scope.handle, Utf8.encodePath(file))),
        scope,
        String.valueOf(file.getFileName()));
  }

  /**
   * Once it returns the file is on the disk. If it throws, or the process dies, the old file is
   * whole.
   */
  public void save(Path file) {
    perform(() -> Native.saveCheckpoint(handle, Utf8.encodePath(file)));
  }

  /** Returns the number of updates, if it has an optimizer's state. */
  public OptionalLong steps() {
    long steps = describe().steps;
    return steps < 0 ? OptionalLong.empty() : OptionalLong.of(steps);
  }

  /** Returns the tensors that it has. */
  public List<Parameter> parameters() {
    return describe().parameters;
  }

  /** Returns a copy of one. */
  public Tensor parameter(Scope scope, String parameter) {
    return Values.toTensors(
            scope,
            scope.allocate(
                () -> Native.checkpointParameter(handle, scope.handle, Utf8.encode(parameter)),
                this))
        .get(0);
  }

  /** Returns the properties, each a {@code Long}, a {@code Float} or a {@code String}. */
  public Map<String, Object> properties() {
    return describe().properties;
  }

  /**
   * Adds or replaces a property.
   *
   * @param property any name that doesn't start with {@code tenon.}
   * @param value a {@code Long}, an {@code Integer}, a {@code String}, or a {@code Float} or {@code
   *     Double}, which is stored as a float
   */
  public void setProperty(String property, Object value) {
    perform(() -> Native.setProperties(handle, encode(Map.of(property, value))));
  }

  @Override
  public String toString() {
    return "checkpoint " + Utf8.quote(name);
  }

  static byte[] encode(Map<String, ?> properties) {
    Packet packet = new Packet();
    properties.forEach(
        (property, value) -> {
          if (!(value instanceof Number || value instanceof String)) {
            throw Arguments.mismatch(
                "a number or a String for property " + Utf8.quote(property), value);
          }
          Attributes.write(packet, property, value);
        });
    return packet.toByteArray();
  }

  private Description describe() {
    Packet packet = new Packet(call(() -> Native.describeCheckpoint(handle)));
    long steps = packet.getLong();
    List<Parameter> parameters = Parameter.readAll(packet);
    Map<String, Object> properties = new LinkedHashMap<>();
    for (int left = packet.getCount(); left > 0; left--) {
      properties.put(
          packet.getString(),
          switch (packet.getCount()) {
            case 0 -> packet.getLong();
            case 1 -> packet.getFloat();
            default -> packet.getString();
          });
    }
    return new Description(steps, parameters, Collections.unmodifiableMap(properties));
  }
}
