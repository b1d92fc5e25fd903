package dev.tenon;

import dev.tenon.internal.Nullable;
import dev.tenon.internal.Utf8;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * The results of one run, by name. Its tensors belong to the run's scope, so there is no need to
 * close it. Sequences and maps are ordinary immutable lists and maps, in the model's order.
 *
 * <p>Asking for a name that isn't here, or for the wrong kind of value, is an {@link
 * IllegalArgumentException}.
 */
public final class Outputs implements AutoCloseable {
  private final Scope scope;
  private final Map<String, @Nullable Object> values;
  private final List<Tensor> tensors;

  Outputs(Scope scope, Map<String, @Nullable Object> values, List<Tensor> tensors) {
    this.scope = scope;
    this.values = values;
    this.tensors = tensors;
  }

  /** Returns the names, in the order asked for or else the model's. */
  public Set<String> names() {
    return Collections.unmodifiableSet(values.keySet());
  }

  /** Returns whether there is a value of this name. An optional output may have none. */
  public boolean isPresent(String name) {
    return values.get(name) != null;
  }

  /** Returns an output of any kind, in the form that {@link Model#run} takes as an input. */
  public Object get(String name) {
    Object value = values.get(name);
    if (value != null) {
      return value;
    }
    throw new IllegalArgumentException(
        values.containsKey(name)
            ? "optional output " + Utf8.quote(name) + " is absent"
            : "there is no output " + Utf8.quote(name) + " among " + this);
  }

  /** Returns an output that is a tensor. */
  public Tensor tensor(String name) {
    return as(Tensor.class, get(name), name);
  }

  /** Returns an output that is a sequence of tensors. */
  public List<Tensor> tensors(String name) {
    List<?> items = as(List.class, get(name), name);
    return items.stream().map(item -> as(Tensor.class, item, name)).toList();
  }

  /**
   * Returns an output that is a map.
   *
   * @param keyType {@code Long.class} or {@code String.class}
   * @param valueType the class of {@code Float}, {@code Double}, {@code Long} or {@code String}
   */
  public <K, V> Map<K, V> map(String name, Class<K> keyType, Class<V> valueType) {
    return typed(get(name), keyType, valueType, name);
  }

  /**
   * Returns an output that is a sequence of maps to floats, such as a classifier's probabilities
   * for each row.
   *
   * @param keyType {@code Long.class} or {@code String.class}
   */
  public <K> List<Map<K, Float>> maps(String name, Class<K> keyType) {
    List<?> items = as(List.class, get(name), name);
    return items.stream().map(item -> typed(item, keyType, Float.class, name)).toList();
  }

  /** Closes the tensors early, except those that have been moved out of the run's scope. */
  @Override
  public void close() {
    for (Tensor tensor : tensors) {
      synchronized (tensor.moveLock) {
        if (tensor.owner == scope) {
          tensor.close();
        }
      }
    }
  }

  /** Returns the names. */
  @Override
  public String toString() {
    return "outputs " + values.keySet().stream().map(Utf8::quote).toList();
  }

  @SuppressWarnings("unchecked") // The map is immutable, and all its entries are like the first.
  private static <K, V> Map<K, V> typed(
      Object value, Class<K> keyType, Class<V> valueType, String name) {
    Map<?, ?> map = as(Map.class, value, name);
    if (!map.isEmpty()) {
      Map.Entry<?, ?> first = map.entrySet().iterator().next();
      as(keyType, first.getKey(), name);
      as(valueType, first.getValue(), name);
    }
    return (Map<K, V>) map;
  }

  private static <T> T as(Class<T> wanted, Object value, String name) {
    if (wanted.isInstance(value)) {
      return wanted.cast(value);
    }
    Class<?> found =
        value instanceof List ? List.class : value instanceof Map ? Map.class : value.getClass();
    throw new IllegalArgumentException(
        "output %s: asked for a %s where there is a %s"
            .formatted(Utf8.quote(name), wanted.getSimpleName(), found.getSimpleName()));
  }
}
