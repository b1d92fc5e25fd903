package dev.tenon;

import dev.tenon.internal.Native;
import dev.tenon.internal.Nullable;
import java.nio.LongBuffer;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;

/** Turns the values that one native call made into tensors, lists and maps, or closes them all. */
final class Values {
  /** Numbered as in src/jni/arrays.cpp. */
  private enum Form {
    NONE,
    TENSOR,
    SEQUENCE,
    MAP,
    SEQUENCE_OF_MAPS
  }

  private static final List<Form> FORMS = List.of(Form.values());

  private static final class Value {
    final long handle;
    final Form form;
    final ElementType type;
    final long[] shape;

    Value(LongBuffer fields) {
      handle = fields.get();
      form = FORMS.get((int) fields.get());
      type = ElementType.fromOnnx(fields.get());
      shape = new long[(int) fields.get()];
      fields.get(shape);
    }
  }

  private final Scope scope;
  private final List<Value> received = new ArrayList<>();
  private final List<Tensor> tensors = new ArrayList<>();

  private Values(Scope scope) {
    this.scope = scope;
  }

  static Outputs toOutputs(Scope scope, long[] fields, List<String> names) {
    Values values = new Values(scope);
    return values.convert(
        fields,
        made -> {
          Map<String, @Nullable Object> byName = new LinkedHashMap<>();
          for (int i = 0; i < made.size(); i++) {
            byName.put(names.get(i), values.toJava(made.get(i), names.get(i)));
          }
          return new Outputs(scope, byName, values.tensors);
        });
  }

  static List<Tensor> toTensors(Scope scope, long[] fields) {
    Values values = new Values(scope);
    return values.convert(fields, made -> made.stream().map(values::requireTensor).toList());
  }

  private <T> T convert(long[] fields, Function<List<Value>, T> conversion) {
    try {
      return conversion.apply(receive(fields));
    } catch (RuntimeException | Error e) {
      received.forEach(value -> Native.close(value.handle));
      throw e;
    }
  }

  private List<Value> receive(long[] fields) {
    List<Value> values = new ArrayList<>();
    for (LongBuffer rest = LongBuffer.wrap(fields); rest.hasRemaining(); ) {
      values.add(new Value(rest));
    }
    received.addAll(values);
    return values;
  }

  private Tensor requireTensor(Value value) {
    if (value.form != Form.TENSOR) {
      throw new UnsupportedOperationException(
          "only tensors can be returned here, not " + value.form);
    }
    return new Tensor(value.handle, scope, value.type, value.shape, null);
  }

  private @Nullable Object toJava(Value value, String name) {
    if (value.form == Form.TENSOR) {
      Tensor tensor = new Tensor(value.handle, scope, value.type, value.shape, name);
      tensors.add(tensor);
      return tensor;
    }
    Object copy =
        switch (value.form) {
          case SEQUENCE -> items(value, name);
          case SEQUENCE_OF_MAPS -> maps(value);
          case MAP -> maps(value).get(0);
          case NONE, TENSOR -> null;
        };
    Native.close(value.handle);
    return copy;
  }

  private List<Object> items(Value sequence, String name) {
    List<@Nullable Object> items = new ArrayList<>();
    for (Value item : receive(Native.splitSequence(scope.handle, sequence.handle))) {
      items.add(toJava(item, name + "[" + items.size() + "]"));
    }
    return Collections.unmodifiableList(items);
  }

  private List<Map<Object, Object>> maps(Value value) {
    List<Value> parts = receive(Native.flattenMaps(scope.handle, value.handle));
    try (Tensor sizes = requireTensor(parts.get(0));
        Tensor keyTensor = requireTensor(parts.get(1));
        Tensor valueTensor = requireTensor(parts.get(2))) {
      List<?> keys = Boxed.fromTensor(keyTensor);
      List<?> values = Boxed.fromTensor(valueTensor);
      int next = 0;
      List<Map<Object, Object>> maps = new ArrayList<>();
      for (long size : sizes.toLongArray()) {
        Map<Object, Object> map = new LinkedHashMap<>();
        for (long i = 0; i < size; i++, next++) {
          map.put(keys.get(next % keys.size()), values.get(next));
        }
        maps.add(Collections.unmodifiableMap(map));
      }
      return List.copyOf(maps);
    }
  }
}
