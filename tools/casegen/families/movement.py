"""Operators that select, reorder or join elements."""

import numpy as np

from casegen.draw import Draw
from casegen.elements import FLOAT32, INT32, INT64, STRING
from casegen.family import cases
from casegen.graph import Outputs


@cases("Gather", count=48)
def gather(d: Draw) -> Outputs:
    x = d.array(d.shape(1, large=False), d.type())
    axis = d.maybe(d.axis(x.ndim))
    size = x.shape[axis or 0]
    index_type, shape = d.type("Tind"), d.shape(0, 2, large=False)
    indices = (
        d.array(shape, index_type, -size if d.opset >= 11 else 0, size - 1) if size else np.zeros(0, INT64)
    )
    if x.dtype == STRING:  # ONNX Runtime copies only the first string of each slice
        d.oracle = "reference"
    d.exact()
    return d.node(x, indices, axis=axis)


@cases("Gather", count=6)
def index_out_of_range(d: Draw) -> Outputs:
    index = d.each(5, -6, 2**31 - 1)
    d.fails(f"{index} is out of range")
    return d.node(d.array([5, 3]), np.array([0, index, 1], d.each(INT32, INT64)))


@cases("Transpose", count=52)
def permute(d: Draw) -> Outputs:
    x = d.array(d.shape(0, 6), d.type())
    d.exact()
    return d.node(x, perm=d.maybe(d.shuffled(range(x.ndim))) or None)


@cases("Transpose", count=12)
def across_blocks(d: Draw) -> Outputs:
    shape = [d.pick(1, 3), d.pick(16, 33, 130), d.pick(17, 64, 259)]
    d.exact()
    return d.node(d.array(shape, d.type(), -99, 99), perm=d.each([0, 2, 1], [2, 1, 0], [1, 0, 2]))


@cases("Transpose", count=24)
def between_layouts(d: Draw) -> Outputs:
    shape = [d.pick(1, 2), d.each(3, 8, 37), d.pick(1, 5), d.pick(9, 67)]
    d.exact()
    return d.node(d.array(shape, d.pick(FLOAT32, INT32), -99, 99), perm=d.pick([0, 2, 3, 1], [0, 3, 1, 2]))


@cases("Transpose", count=2)
def bad_permutation(d: Draw) -> Outputs:
    d.fails("axis")
    return d.node(d.array([2, 3]), perm=d.each([0, 0], [0, 2]))


@cases("Slice", count=64)
def ranges(d: Draw) -> Outputs:
    x = d.array(d.shape(1), d.type())
    index_type = d.type("Tind") if d.opset >= 10 else INT64
    axes = d.maybe(d.axes(x.ndim, negative_since=11))
    sizes = [x.shape[axis] for axis in axes or range(x.ndim)]
    steps = d.maybe([d.pick(1, 1, 2, 3, -1, -2) for _ in sizes], since=10)
    starts, ends = [], []
    for size, step in zip(sizes, steps or [1] * len(sizes), strict=True):
        bounds = sorted(
            (d.integer(0, size // 2), d.integer(size // 2, size)), reverse=(step < 0) != d.chance(0.05)
        )
        start, end = (bound - size if bound < size and d.chance() else bound for bound in bounds)
        beyond = np.iinfo(index_type).max if step > 0 else np.iinfo(index_type).min
        starts.append(-step * (size + 3) if d.chance(0.15) else start)
        ends.append(beyond if d.chance(0.25) else end)
    d.exact()
    if d.opset < 10:
        return d.node(x, starts=starts, ends=ends, axes=axes)
    return d.node(
        x, *(None if each is None else np.array(each, index_type) for each in (starts, ends, axes, steps))
    )


@cases("Slice", count=2, since=10)
def zero_step(d: Draw) -> Outputs:
    d.fails("step")
    return d.node(d.array([4]), [0], [4], [0], [0])


@cases("Concat", count=48)
def join(d: Draw) -> Outputs:
    element, shape = d.type(), d.shape(1)
    axis = d.axis(len(shape), negative_since=11)
    parts = []
    for length in [shape[axis], *(d.integer(0, 4) for _ in range(d.integer(0, 3)))]:
        shape[axis] = length
        parts.append(d.array(shape, element))
    d.exact()
    return d.node(*d.shuffled(parts), axis=axis)


@cases("Concat", count=2)
def parts_do_not_fit(d: Draw) -> Outputs:
    other = d.each([2, 4], [3])
    d.fails(str(other))
    return d.node(d.array([2, 3]), d.input(d.array(other), other), axis=0)


@cases("Gather", "Concat", count=2)
def bad_axis(d: Draw) -> Outputs:
    d.fails("out of range")
    return d.node(d.array([2, 2], INT64), d.array([2, 2], INT64, 0, 1), axis=d.each(2, -3))
