package dev.tenon;

import static java.util.Objects.requireNonNull;

import dev.tenon.internal.Native;
import dev.tenon.internal.Nullable;
import dev.tenon.internal.Packet;
import dev.tenon.internal.Utf8;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;

/**
 * A model's graph before its training starts, to which a head and a loss are added. Each operator
 * is checked as it is added. It can be used only within {@link TrainerBuilder#head} and {@link
 * Loss#composed}.
 */
public final class Network extends Operators<Symbol> {
  private final long trainer;
  private final Map<String, Symbol> outputs = new ConcurrentHashMap<>();

  Network(Scope scope, long trainer) {
    super(scope);
    this.trainer = trainer;
  }

  /** Returns one of the head's outputs, or any input, output or inner value of the model. */
  public Symbol value(String name) {
    Symbol output = outputs.get(name);
    return output != null
        ? output
        : add(() -> Native.networkValue(trainer, Utf8.encode(name))).get(0);
  }

  /** Adds an input, such as a loss's labels. A size of -1 varies. */
  public Symbol input(String name, ElementType type, long... shape) {
    requireNonNull(shape);
    return add(() -> Native.networkInput(trainer, Utf8.encode(name), type.onnxNumber(), shape))
        .get(0);
  }

  /** Adds a float32 parameter, which is always trained. The tensor is copied. */
  public Symbol parameter(String name, Tensor firstValue) {
    return add(
            () -> Native.networkTensor(trainer, Utf8.encode(name), firstValue.handle), firstValue)
        .get(0);
  }

  /** Adds a copy of the tensor that never changes. */
  public Symbol constant(Tensor value) {
    return add(() -> Native.networkTensor(trainer, null, value.handle), value).get(0);
  }

  /**
   * Returns {@code x W + b} along the last axis, with the new parameters {@code name.weight}
   * [inputs, outputs] and {@code name.bias}. They start uniform within 1 / sqrt(inputs), drawn from
   * the trainer's seed.
   */
  public Symbol linear(String name, Symbol x, long outputs) {
    return add(() ->
            Native.networkLinear(trainer, Utf8.encode(name), Utf8.encode(nameOf(x)), outputs))
        .get(0);
  }

  /** In training, zeroes this share of the elements at random and scales up the rest. */
  public Symbol dropout(Symbol x, double ratio) {
    return using(
        scalarLike(x, ratio),
        share ->
            using(
                scope.tensor(new boolean[] {true}),
                isOn -> call("Dropout", Map.of(), x, share, isOn)));
  }

  /** Makes a value an output of the trained model. The first call drops the model's own outputs. */
  public void output(String name, Symbol value) {
    scope.perform(
        () -> Native.networkOutput(trainer, Utf8.encode(name), Utf8.encode(nameOf(value))));
    outputs.put(name, value);
  }

  @Override
  List<Symbol> invoke(
      String operator, Map<String, ?> attributes, int count, List<@Nullable Symbol> inputs) {
    Packet packet = new Packet();
    packet.putLong(inputs.size());
    inputs.forEach(input -> packet.putString(input == null ? "" : nameOf(input)));
    Resource[] used = write(packet, operator, attributes).toArray(new Resource[0]);
    return add(() -> Native.networkCall(trainer, packet.toByteArray(), count), used);
  }

  @Override
  Symbol operand(Tensor tensor) {
    return constant(tensor);
  }

  @Override
  ElementType typeOf(Symbol operand) {
    return operand.port().type();
  }

  @Override
  int rankOf(Symbol operand) {
    return operand.port().shape().map(List::size).orElse(0);
  }

  String nameOf(Symbol symbol) {
    if (symbol.network != this) {
      throw new IllegalArgumentException(symbol + " is of another network");
    }
    return symbol.port().name();
  }

  private List<Symbol> add(Supplier<byte[]> nativeCall, Resource... used) {
    return Port.readAll(new Packet(scope.allocate(nativeCall, used))).stream()
        .map(port -> new Symbol(this, port))
        .toList();
  }
}
