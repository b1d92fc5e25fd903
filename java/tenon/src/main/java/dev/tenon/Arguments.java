package dev.tenon;

import static java.util.Objects.requireNonNull;

import dev.tenon.internal.Native;
import dev.tenon.internal.Nullable;
import dev.tenon.internal.Packet;
import dev.tenon.internal.Utf8;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** What one run uses: the caller's resources, and the engine's copies of its lists and maps. */
final class Arguments implements AutoCloseable {
  private final Scope scope;
  private final List<Resource> kept = new ArrayList<>();
  private final List<Long> temporaries = new ArrayList<>();

  private final Packet names = new Packet();
  private final Resource callee;

  Arguments(Scope scope, Resource callee) {
    this.scope = scope;
    this.callee = callee;
    keep(callee);
  }

  /** Returns the inputs' handles. */
  long[] bind(List<Port> ports, Map<String, ?> inputs) {
    List<Map.Entry<String, ?>> entries = new ArrayList<>(inputs.entrySet());
    long[] handles = new long[entries.size()];
    for (int i = 0; i < handles.length; i++) {
      String input = requireNonNull(entries.get(i).getKey(), "an input's name is null");
      Object value = entries.get(i).getValue();
      names.putString(input);
      handles[i] =
          value instanceof Tensor tensor ? keep(tensor) : convert(named(ports, input), value);
    }
    return handles;
  }

  /** Returns the packet with the inputs' names, and then these. Call it once. */
  byte[] names(List<String> outputs) {
    outputs.forEach(names::putString);
    return names.toByteArray();
  }

  private Port named(List<Port> ports, String input) {
    for (Port port : ports) {
      if (port.name().equals(input)) {
        return port;
      }
    }
    List<String> known = ports.stream().map(port -> Utf8.quote(port.name())).toList();
    throw new IllegalArgumentException(
        callee + " has no input " + Utf8.quote(input) + "; its inputs are " + known);
  }

  /** Returns the resource's handle. */
  private long keep(Resource resource) {
    kept.add(resource);
    return resource.handle;
  }

  Resource[] resources() {
    return kept.toArray(new Resource[0]);
  }

  /** Returns the handle of a sequence or map, which lasts until {@link #close}. */
  private long convert(Port port, @Nullable Object value) {
    if (value == null) {
      throw new NullPointerException("input " + Utf8.quote(port.name()) + " is null");
    }
    try {
      if (port.kind() == Port.Kind.SEQUENCE && value instanceof List<?> items) {
        return sequence(port, items);
      }
      if (port.kind() == Port.Kind.MAP && value instanceof Map<?, ?> entries) {
        return map(port, entries);
      }
      throw mismatch(
          switch (port.kind()) {
            case TENSOR -> "a Tensor";
            case SEQUENCE -> "a List";
            case MAP -> "a Map";
          },
          value);
    } catch (IllegalArgumentException e) {
      throw new IllegalArgumentException(
          "input " + Utf8.quote(port.name()) + ": " + e.getMessage(), e);
    }
  }

  @Override
  public void close() {
    temporaries.forEach(Native::close);
  }

  private long sequence(Port port, List<?> list) {
    Object[] items = list.toArray();
    long[] handles = new long[items.length];
    boolean ofMaps = port.keyType().isPresent();
    for (int i = 0; i < items.length; i++) {
      if (ofMaps && items[i] instanceof Map<?, ?> entries) {
        handles[i] = map(port, entries);
      } else if (!ofMaps && items[i] instanceof Tensor tensor) {
        handles[i] = keep(tensor);
      } else {
        throw mismatch((ofMaps ? "a Map" : "a Tensor") + " at index " + i, items[i]);
      }
    }
    int type = port.type().onnxNumber();
    return temporary(
        scope.allocate(() -> Native.newSequence(scope.handle, type, handles), resources()));
  }

  private long map(Port port, Map<?, ?> entries) {
    List<Object> keyList = new ArrayList<>();
    List<Object> valueList = new ArrayList<>();
    entries.forEach(
        (key, value) -> {
          keyList.add(key);
          valueList.add(value);
        });
    try (Tensor keys =
            Boxed.toTensor(scope, port.keyType().orElseThrow(), keyList, keyList.size());
        Tensor values = Boxed.toTensor(scope, port.type(), valueList, valueList.size())) {
      return temporary(
          scope.allocate(() -> Native.newMap(scope.handle, keys.handle, values.handle)));
    }
  }

  private long temporary(long handle) {
    temporaries.add(handle);
    return handle;
  }

  static IllegalArgumentException mismatch(String expected, @Nullable Object got) {
    String found =
        got == null || got instanceof Number ? String.valueOf(got) : got.getClass().getTypeName();
    return new IllegalArgumentException("expected " + expected + ", got " + found);
  }
}
