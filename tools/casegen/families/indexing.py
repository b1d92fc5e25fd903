"""Operators that pick or place elements by indices, conditions or order."""

import math

import numpy as np

from casegen.draw import Draw
from casegen.elements import BOOL, FLOAT32, FLOAT64, INT32, INT64, STRING, Array, is_float
from casegen.family import cases
from casegen.graph import Outputs


def element_indices(d: Draw, shape: list[int], axis: int, distinct: bool) -> Array:
    sizes = [d.integer(1, size) for size in shape]
    indices = (
        np.argsort(d.random.random(shape), axis)[tuple(map(slice, sizes))]
        if distinct
        else d.array(sizes, INT64, 0, shape[axis] - 1)
    )
    if d.opset >= 11:
        indices = indices - shape[axis] * d.array(sizes, BOOL)
    return indices.astype(d.pick(INT32, INT64))


def draw_reduction(d: Draw, x: Array) -> str | None:
    known = {"add": 16, "mul": 16, "max": 18, "min": 18, "mean": 29}
    return d.pick(
        None,
        *(
            name
            for name, since in known.items()
            if d.opset >= since and x.dtype in (FLOAT32, FLOAT64, INT32, INT64)
        ),
    )


@cases("GatherElements")
def elements(d: Draw) -> Outputs:
    shape = d.shape(1, empty=False)
    axis = d.axis(len(shape))
    return d.node(d.array(shape, d.type()), element_indices(d, shape, axis, False), axis=axis)


@cases("Scatter", "ScatterElements", count=48)
def scatter_elements(d: Draw) -> Outputs:
    shape = d.shape(1, empty=False, large=False)
    x, axis = d.array(shape, d.type(), -2, 2), d.axis(len(shape))
    reduction = draw_reduction(d, x)
    indices = element_indices(d, shape, axis, reduction is None)
    d.tolerance(magnitude=4)
    return d.node(x, indices, d.array(indices.shape, x.dtype, -2, 2), axis=axis, reduction=reduction)


@cases("GatherND", count=40)
def tuples(d: Draw) -> Outputs:
    shape = d.shape(1, empty=False, large=False)
    batch = d.integer(0, len(shape) - 1) if d.opset >= 12 else 0
    outer = [*shape[:batch], *d.shape(0, 2, large=False)]
    indices = np.stack(
        [d.array(outer, INT64, -size, size - 1) for size in shape[batch : d.integer(batch + 1, len(shape))]],
        -1,
    )
    return d.node(d.array(shape, d.type()), indices, batch_dims=batch or None)


@cases("ScatterND", count=48)
def scatter_tuples(d: Draw) -> Outputs:
    shape = d.shape(1, empty=False, large=False)
    x, depth = d.array(shape, d.type(), -2, 2), d.integer(1, len(shape))
    reduction, places = draw_reduction(d, x), math.prod(shape[:depth])
    chosen = d.random.choice(places, d.integer(0, min(places, 9)), replace=reduction is not None)
    indices = np.stack(np.unravel_index(chosen, shape[:depth]), -1) - d.pick(0, 1) * np.array(shape[:depth])
    d.tolerance(magnitude=4)
    return d.node(x, indices, d.array([len(chosen), *shape[depth:]], x.dtype, -2, 2), reduction=reduction)


@cases("GatherElements", "GatherND", "ScatterElements", "ScatterND", count=2)
def out_of_range(d: Draw) -> Outputs:
    d.fails("out of range")
    updates = (
        d.array([1, 1] if d.op_type == "ScatterElements" else [1, 2]) if "Scatter" in d.op_type else None
    )
    return d.node(d.array([3, 2]), np.array([[d.each(3, -4)]]), updates)


@cases("TensorScatter", count=16)
def cache(d: Draw) -> Outputs:
    shape, mode = d.shape(2, 4, empty=False, large=False), d.pick(None, "circular")
    axis = d.integer(1, len(shape) - 1)
    count = d.integer(1, shape[axis])
    starts = d.array(shape[:1], INT64, 0, 20 if mode else shape[axis] - count)
    return d.node(
        d.array(shape),
        d.array([*shape[:axis], count, *shape[axis + 1 :]]),
        d.maybe(starts),
        axis=axis,
        mode=mode,
    )


@cases("NonZero")
def non_zero(d: Draw) -> Outputs:
    return d.node(
        d.array(d.shape(1), INT32, -1, 1).astype(d.type(among=[FLOAT32, FLOAT64, INT32, INT64, BOOL]))
    )


@cases("Compress")
def compress(d: Draw) -> Outputs:
    x = d.array(d.shape(1, large=False), d.type())
    axis = d.maybe(d.axis(x.ndim, negative_since=11))
    return d.node(x, d.array([d.integer(0, x.size if axis is None else x.shape[axis])], BOOL), axis=axis)


@cases("OneHot")
def one_hot(d: Draw) -> Outputs:
    indices = d.array(d.shape(0, 3, large=False), INT64, -7 if d.opset >= 11 else 0, 7).astype(
        d.pick(INT64, INT32, FLOAT32)
    )
    values = d.array([2], d.pick(FLOAT32, INT64, INT32))
    return d.node(
        indices,
        np.array(d.integer(1, 6), d.pick(INT64, FLOAT32)),
        values,
        axis=d.maybe(d.axis(indices.ndim + 1)),
    )


@cases("Trilu")
def triangles(d: Draw) -> Outputs:
    x = d.array(d.shape(2, large=False), d.type(among=[FLOAT32, FLOAT64, INT32, INT64, BOOL]))
    return d.node(x, d.maybe(np.array(d.integer(-7, 7))), upper=d.pick(None, 0, 1))


@cases("ReverseSequence", count=20)
def reversed_steps(d: Draw) -> Outputs:
    x, batch = d.array(d.shape(2, empty=False, large=False), d.type()), d.pick(0, 1)
    return d.node(
        x, d.array([x.shape[batch]], INT64, 1, x.shape[1 - batch]), batch_axis=batch, time_axis=1 - batch
    )


@cases("TopK", count=48)
def top(d: Draw) -> Outputs:
    x = d.array(d.shape(1, empty=False), INT32, 0, 30).astype(d.type())
    axis = d.axis(x.ndim)
    count = d.integer(1, min(x.shape[axis], 70))
    if d.opset < 10:
        return d.node_outputs(2, x, k=count, axis=axis)
    return d.node_outputs(2, x, [count], axis=axis, largest=d.maybe(0, since=11))


@cases("Unique", count=40)
def unique(d: Draw) -> Outputs:
    x = d.array(
        d.shape(1, 3, empty=False, large=False), d.type(among=[FLOAT32, FLOAT64, INT64, STRING]), -1, 1
    )
    x = x.round() if is_float(x.dtype) else x
    return d.node_outputs(d.pick(1, 4, 4), x, axis=d.maybe(d.axis(x.ndim)), sorted=d.pick(None, 0, 1))
