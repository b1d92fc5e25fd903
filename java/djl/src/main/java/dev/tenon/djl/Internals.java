package dev.tenon.djl;

import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDList;
import ai.djl.ndarray.NDManager;
import ai.djl.ndarray.index.NDArrayIndexer;
import dev.tenon.Tensor;
import java.util.List;
import java.util.stream.Stream;

/** What DJL's own classes call on an array. */
record Internals(TenonArray getArray) implements Layers, Images, LeftOutInternals {
  @Override
  public NDArray rdivi(NDArray b) {
    return getArray.update((m, x) -> Arithmetic.quotient(m, m.of(b), x));
  }

  @Override
  public NDArray rmodi(NDArray b) {
    return getArray.update((m, x) -> Arithmetic.remainder(m, m.of(b), x));
  }

  @Override
  public NDArray rpowi(Number n) {
    return getArray.update((m, x) -> m.binary("Pow", m.number(n), x));
  }

  @Override
  public NDArrayIndexer getIndexer(NDManager manager) {
    return new Indexer(manager);
  }

  @Override
  public NDArray where(NDArray condition, NDArray other) {
    return getArray.derive((m, x) -> m.where(m.of(condition), x, m.of(other)));
  }

  @Override
  public NDArray stack(NDList others, int axis) {
    return join(others, axis, true);
  }

  @Override
  public NDArray concat(NDList others, int axis) {
    return join(others, axis, false);
  }

  private NDArray join(NDList others, int axis, boolean onNewAxis) {
    return getArray.derive(
        (m, x) -> {
          List<Tensor> parts = Stream.concat(Stream.of(x), others.stream().map(m::of)).toList();
          Tensor widest = parts.stream().reduce(x, (a, b) -> m.cast(a, Types.common(a, b)));
          return m.ops.concat(
              axis,
              parts.stream()
                  .map(
                      part ->
                          m.like(onNewAxis ? m.op("Unsqueeze", part, m.longs(axis)) : part, widest))
                  .toArray(Tensor[]::new));
        });
  }
}
