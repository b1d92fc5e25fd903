package dev.tenon.djl;

import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDList;
import ai.djl.ndarray.types.DataType;
import dev.tenon.Tensor;
import java.util.List;
import java.util.Map;

/** Sums, extremes and sorting. */
interface Reductions extends Operand {
  @Override
  default NDArray max() {
    return max(new int[0], false);
  }

  @Override
  default NDArray max(int[] axes, boolean keepDims) {
    return derive((m, x) -> m.reduce("ReduceMax", x, axes, keepDims));
  }

  @Override
  default NDArray min() {
    return min(new int[0], false);
  }

  @Override
  default NDArray min(int[] axes, boolean keepDims) {
    return derive((m, x) -> m.reduce("ReduceMin", x, axes, keepDims));
  }

  @Override
  default NDArray sum() {
    return sum(new int[0], false);
  }

  @Override
  default NDArray sum(int[] axes, boolean keepDims) {
    return derive((m, x) -> m.reduce("ReduceSum", m.wide(x), axes, keepDims));
  }

  @Override
  default NDArray prod() {
    return prod(new int[0], false);
  }

  @Override
  default NDArray prod(int[] axes, boolean keepDims) {
    return derive((m, x) -> m.reduce("ReduceProd", m.wide(x), axes, keepDims));
  }

  @Override
  default NDArray mean() {
    return mean(new int[0], false);
  }

  @Override
  default NDArray mean(int[] axes, boolean keepDims) {
    return derive((m, x) -> m.reduce("ReduceMean", m.floating(x), axes, keepDims));
  }

  @Override
  default NDArray cumSum() {
    return derive((m, x) -> m.op("CumSum", m.wide(m.flat(x)), m.number(0)));
  }

  @Override
  default NDArray cumSum(int axis) {
    return derive((m, x) -> m.op("CumSum", m.wide(x), m.number(axis)));
  }

  @Override
  default NDArray cumProd(int axis) {
    return derive((m, x) -> m.op("CumProd", m.wide(x), m.number(axis)));
  }

  @Override
  default NDArray cumProd(int axis, DataType type) {
    return derive((m, x) -> m.op("CumProd", m.cast(x, type), m.number(axis)));
  }

  @Override
  default NDArray argMax() {
    return derive((m, x) -> m.ops.argMax(m.flat(x), 0));
  }

  @Override
  default NDArray argMax(int axis) {
    return derive((m, x) -> m.ops.argMax(x, axis));
  }

  @Override
  default NDArray argMin() {
    return derive((m, x) -> m.ops.argMin(m.flat(x), 0));
  }

  @Override
  default NDArray argMin(int axis) {
    return derive((m, x) -> m.ops.argMin(x, axis));
  }

  @Override
  default NDArray softmax(int axis) {
    return derive((m, x) -> m.along("Softmax", axis, m.floating(x)));
  }

  @Override
  default NDArray logSoftmax(int axis) {
    return derive((m, x) -> m.along("LogSoftmax", axis, m.floating(x)));
  }

  @Override
  default NDList topK(int k, int axis, boolean largest, boolean sorted) {
    return deriveMany((m, x) -> top(m, x, k, axis, largest));
  }

  @Override
  default NDArray sort() {
    return sort(-1);
  }

  @Override
  default NDArray sort(int axis) {
    return derive((m, x) -> x.rank() == 0 ? x : top(m, x, x.size(axis), axis, false).get(0));
  }

  @Override
  default NDArray argSort(int axis, boolean ascending) {
    return derive((m, x) -> top(m, x, x.size(axis), axis, !ascending).get(1));
  }

  private static List<Tensor> top(Maths m, Tensor x, long k, int axis, boolean largest) {
    return m.ops.call("TopK", Map.of("axis", axis, "largest", largest), 2, x, m.longs(k));
  }
}
