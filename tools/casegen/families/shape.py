"""Operators that make a tensor or give it another shape, leaving its elements in order."""

import math

import numpy as np
from onnx import helper

from casegen.draw import Draw
from casegen.elements import INT64, STRING, Array
from casegen.family import cases
from casegen.graph import Edge, Outputs, tensor_type


def with_axes(d: Draw, x: Array, axes: list[int] | None) -> Edge:
    return d.node(x, axes) if d.opset >= 13 else d.node(x, axes=axes)


@cases("Constant", count=52)
def tensor(d: Draw) -> Outputs:
    d.exact()
    return d.node(value=d.array(d.shape(large=False), d.type()))


@cases("Constant", count=6, since=12)
def plain_attribute(d: Draw) -> Outputs:
    examples: dict[str, list[object]] = {"float": [1.5, -2.25], "int": [-(2**40), 3], "string": ["Zoë", ""]}
    kind, values = d.each(*examples.items())
    d.exact()
    name, value = (f"value_{kind}s", values) if d.each(True, False) else (f"value_{kind}", values[0])
    return d.node(**{name: value})


@cases("Identity", count=52)
def any_type(d: Draw) -> Outputs:
    d.exact()
    return d.node(d.array(d.shape(), d.type("V" if d.opset >= 14 else "T")))


@cases("Identity", count=6, since=14)
def sequence(d: Draw) -> Outputs:
    element = d.each(INT64, STRING)
    return d.node(d.sequence_input([d.array(d.shape(), element) for _ in range(d.each(0, 1, 3))], element))


@cases("Identity", count=2, since=16)
def optional(d: Draw) -> Outputs:
    declared = helper.make_optional_type_proto(tensor_type(INT64))
    return d.node(d.typed_input(d.each(None, d.array([3], INT64)), declared))


@cases("Shape")
def sizes(d: Draw) -> Outputs:
    start, end = (d.maybe(d.integer(-6, 6), since=15) for _ in range(2))
    return d.node(d.array(d.shape(large=False), d.type()), start=start, end=end)


@cases("Reshape", count=52)
def regroup(d: Draw) -> Outputs:
    x = d.array(d.shape(empty=False), d.type())
    factors = d.shuffled([*x.shape, *[1] * d.integer(0, 2)])
    cut = d.integer(0, len(factors))
    target = [math.prod(factors[:cut]), *factors[cut:]] if d.chance() else factors
    for axis, size in enumerate(x.shape[: len(target)]):
        if size == target[axis] and d.chance():
            target[axis] = 0
    if target and d.chance():
        target[d.axis(len(target))] = -1
    d.exact()
    return d.node(x, target)


@cases("Reshape", count=8, since=14)
def empty(d: Draw) -> Outputs:
    target, allow_zero = d.each(([3, 0, 4], 1), ([0, 0, 7], 0), ([0], 1), ([-1, 6], None))
    return d.node(d.array([2, 0, 3]), target, allowzero=allow_zero)


@cases("Reshape", count=4)
def bad_target(d: Draw) -> Outputs:
    target = d.each([4, 2], [-1, 4], [-1, -1], [2, 3, 0])
    d.fails(str(target))
    return d.node(d.array([2, 3]), target)


@cases("Reshape", count=12, opsets=[13, 21])
def computed_target(d: Draw) -> Outputs:
    """The way that exporters write x.view(x.size(1), -1, x.size(0))."""
    x = d.input(d.array(d.shape(3, empty=False)))
    shape = d.op("Shape", x)
    first = d.op("Unsqueeze", d.op("Gather", shape, d.constant(np.array(1))), d.constant([0]))
    last = d.op("Slice", shape, d.constant([0]), d.constant([1]))
    d.exact()
    return d.node(x, d.op("Concat", first, d.constant([-1]), last, axis=0))


@cases("Squeeze")
def drop_axes(d: Draw) -> Outputs:
    shape = d.shape(1, 5)
    axes = d.axes(len(shape), negative_since=11)
    for axis in axes:
        shape[axis] = 1
    d.exact()
    return with_axes(d, d.array(shape, d.type()), d.maybe(axes))


@cases("Unsqueeze")
def add_axes(d: Draw) -> Outputs:
    x, count = d.array(d.shape(), d.type()), d.integer(1, 3)
    d.exact()
    return with_axes(d, x, d.axes(x.ndim + count, count, negative_since=11))


@cases("Squeeze", "Unsqueeze", count=2)
def bad_axis(d: Draw) -> Outputs:
    d.fails("out of range")
    return with_axes(d, d.array([1, 3]), [d.each(-4, 3)])


@cases("Squeeze", count=2)
def axis_is_not_one(d: Draw) -> Outputs:
    d.fails("axis 1")
    return with_axes(d, d.array([1, 3]), [1])
