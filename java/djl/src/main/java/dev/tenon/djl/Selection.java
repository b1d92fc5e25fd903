package dev.tenon.djl;

import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDManager;
import ai.djl.ndarray.types.DataType;
import ai.djl.ndarray.types.Shape;
import dev.tenon.Tensor;
import java.util.Arrays;
import java.util.stream.IntStream;

/**
 * Operations that pick or place elements by arrays of indices. {@link Indexer} has those by
 * NDIndex.
 */
interface Selection extends Operand {
  @Override
  default NDArray gather(NDArray index, int axis) {
    return derive((m, x) -> m.along("GatherElements", axis, x, indices(m, index)));
  }

  @Override
  default NDArray take(NDManager manager, NDArray index) {
    return Maths.one(
        manager, getDevice(), m -> m.op("Gather", m.flat(m.of(this)), indices(m, index)));
  }

  @Override
  default NDArray put(NDArray index, NDArray value) {
    return derive((m, x) -> placed(m, x, indices(m, index), m.of(value)));
  }

  @Override
  default NDArray scatter(NDArray index, NDArray value, int axis) {
    return derive(
        (m, x) -> m.along("ScatterElements", axis, x, indices(m, index), m.like(m.of(value), x)));
  }

  @Override
  default NDArray booleanMask(NDArray mask, int axis) {
    return derive((m, x) -> masked(m, x, m.of(mask), Maths.axis(axis, x)));
  }

  @Override
  default NDArray nonzero() {
    return derive((m, x) -> m.ops.transpose(m.op("NonZero", x.rank() == 0 ? m.flat(x) : x)));
  }

  @Override
  default NDArray sequenceMask(NDArray lengths) {
    return sequenceMask(lengths, 0);
  }

  /** The index has its coordinates on the first axis. */
  @Override
  default NDArray gatherNd(NDArray index) {
    int rank = index.getShape().dimension();
    int[] order = IntStream.range(0, rank).map(axis -> (axis + 1) % rank).toArray();
    return derive((m, x) -> m.op("GatherND", x, m.ops.transpose(indices(m, index), order)));
  }

  @Override
  default NDArray sequenceMask(NDArray lengths, float value) {
    return derive(
        (m, x) -> {
          Tensor isKept =
              m.op(
                  "Less",
                  m.range(0, x.size(1), 1),
                  m.ops.reshape(indices(m, lengths), x.size(0), 1));
          long[] shape =
              IntStream.range(0, x.rank()).mapToLong(axis -> axis < 2 ? x.size(axis) : 1).toArray();
          return m.where(m.ops.reshape(isKept, shape), x, m.like(m.number(value), x));
        });
  }

  @Override
  default NDArray oneHot(int depth, float onValue, float offValue, DataType type) {
    return derive(
        (m, x) ->
            m.cast(
                m.op(
                    "OneHot",
                    m.cast(x, DataType.INT64),
                    m.number(depth),
                    m.scope.tensor(new float[] {offValue, onValue}, 2)),
                type));
  }

  static Tensor indices(Maths m, NDArray index) {
    return m.cast(m.of(index), DataType.INT64);
  }

  /** The mask covers the axes from {@code axis} on, which become one. */
  static Tensor masked(Maths m, Tensor x, Tensor mask, int axis) {
    Shape shape = new Shape(x.shape());
    int end = axis + mask.rank();
    if (end > x.rank() || !Arrays.equals(shape.slice(axis, end).getShape(), mask.shape())) {
      throw new IllegalArgumentException(
          "the mask " + mask + " does not fit " + x + " at axis " + axis);
    }
    Tensor joined =
        m.ops.reshape(x, shape.slice(0, axis).add(mask.size()).addAll(shape.slice(end)).getShape());
    return m.along("Compress", axis, joined, m.flat(m.cast(mask, DataType.BOOLEAN)));
  }

  /** Positions count through all of {@code x}. */
  static Tensor placed(Maths m, Tensor x, Tensor positions, Tensor values) {
    Tensor spread = m.expand(m.like(values, x), positions.shape());
    return m.ops.reshape(
        m.op("ScatterElements", m.flat(x), m.flat(positions), m.flat(spread)), x.shape());
  }
}
