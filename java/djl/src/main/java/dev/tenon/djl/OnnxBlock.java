package dev.tenon.djl;

import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDList;
import ai.djl.ndarray.NDManager;
import ai.djl.ndarray.types.Shape;
import ai.djl.nn.AbstractSymbolBlock;
import ai.djl.nn.ParameterList;
import ai.djl.training.ParameterStore;
import ai.djl.util.PairList;
import dev.tenon.Model;
import dev.tenon.Outputs;
import dev.tenon.Port;
import dev.tenon.Tensor;
import java.nio.FloatBuffer;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;

/** Runs a model. The outputs go to the first input's manager. */
final class OnnxBlock extends AbstractSymbolBlock {
  private final Model model;

  OnnxBlock(Model model) {
    this.model = model;
    inputNames = model.inputs().stream().map(Port::name).toList();
    inputShapes = describe(model.inputs()).valueArray(new Shape[0]);
  }

  @Override
  protected NDList forwardInternal(
      ParameterStore store, NDList inputs, boolean training, PairList<String, Object> parameters) {
    if (training) {
      throw Types.leftOut("training; use dev.tenon.Trainer");
    }
    if (inputs.size() > inputNames.size()) {
      throw new IllegalArgumentException(
          model + " takes " + inputNames + ", got " + inputs.size() + " arrays");
    }
    NDManager manager = inputs.isEmpty() ? store.getManager() : inputs.head().getManager();
    List<String> names = new ArrayList<>();
    NDList results =
        Maths.many(
            manager,
            manager.getDevice(),
            m -> {
              Outputs outputs = model.run(m.scope, bind(m, inputs));
              List<Tensor> tensors = new ArrayList<>();
              for (String name : outputs.names()) {
                if (outputs.isPresent(name)) {
                  names.add(name);
                  tensors.add(toTensor(m, outputs.get(name)));
                }
              }
              return tensors;
            });
    for (int i = 0; i < names.size(); i++) {
      results.get(i).setName(names.get(i));
    }
    return results;
  }

  @Override
  public PairList<String, Shape> describeOutput() {
    return describe(model.outputs());
  }

  @Override
  public ParameterList getDirectParameters() {
    return new ParameterList();
  }

  /** An array that has an input's name goes there. The others take the rest, in order. */
  private Map<String, Tensor> bind(Maths m, NDList inputs) {
    Map<String, Tensor> bound = new HashMap<>();
    List<NDArray> unnamed = new ArrayList<>();
    for (NDArray input : inputs) {
      if (!inputNames.contains(input.getName())
          || bound.putIfAbsent(input.getName(), m.of(input)) != null) {
        unnamed.add(input);
      }
    }
    Iterator<String> free =
        inputNames.stream().filter(name -> !bound.containsKey(name)).toList().iterator();
    unnamed.forEach(input -> bound.put(free.next(), m.of(input)));
    return bound;
  }

  /** A sequence is stacked, and a map gives its values. */
  private static Tensor toTensor(Maths m, Object value) {
    if (value instanceof List<?> items) {
      Tensor[] rows =
          items.stream()
              .map(item -> m.op("Unsqueeze", toTensor(m, item), m.longs(0)))
              .toArray(Tensor[]::new);
      return rows.length == 0 ? m.scope.tensor(new float[0], 0) : m.ops.concat(0, rows);
    }
    if (value instanceof Map<?, ?> map) {
      FloatBuffer scores = FloatBuffer.allocate(map.size());
      map.values().forEach(score -> scores.put(((Number) score).floatValue()));
      return m.scope.tensor(scores.flip(), map.size());
    }
    return (Tensor) value;
  }

  private static PairList<String, Shape> describe(List<Port> ports) {
    PairList<String, Shape> shapes = new PairList<>();
    for (Port port : ports) {
      shapes.add(
          port.name(),
          new Shape(
              port.shape().orElse(List.of()).stream().mapToLong(Port.Dimension::size).toArray()));
    }
    return shapes;
  }
}
