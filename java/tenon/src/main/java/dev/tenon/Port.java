package dev.tenon;

import dev.tenon.internal.Packet;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/**
 * A model's input or output, as its file declares it.
 *
 * @param name the key for it in a run's inputs or outputs
 * @param kind whether it is a tensor, a sequence or a map
 * @param type the type of the innermost tensors, or of a map's values
 * @param keyType the type of the keys, for a map and for a sequence of maps
 * @param isOptional whether the value may be absent
 * @param shape the axes, unless not even their number is declared
 */
public record Port(
    String name,
    Kind kind,
    ElementType type,
    Optional<ElementType> keyType,
    boolean isOptional,
    Optional<List<Dimension>> shape) {

  /** What a port carries. */
  public enum Kind {
    /** A {@link Tensor}. */
    TENSOR,
    /** A {@link List} of tensors or of maps. */
    SEQUENCE,
    /** A {@link java.util.Map} from longs or strings to numbers or strings. */
    MAP
  }

  /**
   * One axis of a port.
   *
   * @param size the size, or -1 if it varies
   * @param name a name such as {@code batch_size}, or an empty string
   */
  public record Dimension(long size, String name) {
    /** Returns the size if it is fixed, or else the name, or else {@code ?}. */
    @Override
    public String toString() {
      return size >= 0 ? Long.toString(size) : name.isEmpty() ? "?" : name;
    }
  }

  /** Makes a port with a copy of the shape. */
  public Port {
    shape = shape.map(List::copyOf);
  }

  /** Returns a description such as {@code input_ids: int64 [batch, sequence]}. */
  @Override
  public String toString() {
    return name
        + (isOptional ? ": optional " : ": ")
        + (kind == Kind.SEQUENCE ? "sequence of " : "")
        + keyType.map(key -> "map from " + key + " to ").orElse("")
        + type
        + shape.map(axes -> " " + axes).orElse("");
  }

  static List<Port> readAll(Packet packet) {
    List<Port> ports = new ArrayList<>();
    for (int left = packet.getCount(); left > 0; left--) {
      ports.add(read(packet));
    }
    return List.copyOf(ports);
  }

  private static Port read(Packet packet) {
    String name = packet.getString();
    Kind kind =
        switch (packet.getCount()) {
          case 2 -> Kind.SEQUENCE;
          case 3 -> Kind.MAP;
          default -> Kind.TENSOR;
        };
    ElementType type = ElementType.fromOnnx(packet.getLong());
    Optional<ElementType> keyType =
        Optional.of(ElementType.fromOnnx(packet.getLong())).filter(t -> t != ElementType.UNDEFINED);
    boolean isOptional = packet.getLong() != 0;
    int rank = packet.getCount();
    List<Dimension> axes = new ArrayList<>();
    for (int axis = 0; axis < rank; axis++) {
      axes.add(new Dimension(packet.getLong(), packet.getString()));
    }
    return new Port(
        name, kind, type, keyType, isOptional, rank < 0 ? Optional.empty() : Optional.of(axes));
  }
}
