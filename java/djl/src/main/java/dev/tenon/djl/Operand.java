package dev.tenon.djl;

import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDList;
import dev.tenon.Tensor;
import java.util.List;
import java.util.function.BiFunction;

/** What each group of an array's operations builds on. */
interface Operand extends NDArray {
  /** Makes a tensor from this array's. */
  interface Formula extends BiFunction<Maths, Tensor, Tensor> {}

  /** Gives this array new elements, of its own type and shape. */
  NDArray update(Formula formula);

  default NDArray derive(Formula formula) {
    return Maths.one(getManager(), getDevice(), m -> formula.apply(m, m.of(this)));
  }

  default NDList deriveMany(BiFunction<Maths, Tensor, List<Tensor>> formula) {
    return Maths.many(getManager(), getDevice(), m -> formula.apply(m, m.of(this)));
  }

  default NDArray floats(String operator) {
    return derive((m, x) -> m.op(operator, m.floating(x)));
  }
}
