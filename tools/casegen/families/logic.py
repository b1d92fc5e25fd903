"""Comparisons, selection and operators on bits."""

import numpy as np

from casegen.draw import Draw
from casegen.elements import BOOL, FLOAT32, FLOAT64, INT32, INT64, INTEGERS, UINT32, is_float, limits
from casegen.family import cases
from casegen.graph import Outputs


@cases("Equal", "Less", "Greater", "LessOrEqual", "GreaterOrEqual")
def comparisons(d: Draw) -> Outputs:
    element = d.type()
    return d.node(
        *(d.sprinkle(d.array(shape, element, -2, 2), np.nan, 1, 0, -0.0) for shape in d.broadcastable())
    )


@cases("And", "Or", "Xor", "BitwiseAnd", "BitwiseOr", "BitwiseXor", count=16)
def combinations(d: Draw) -> Outputs:
    element = d.type()
    return d.node(*(d.array(shape, element, *limits(element)) for shape in d.broadcastable()))


@cases("Not", "BitwiseNot", count=16)
def complements(d: Draw) -> Outputs:
    element = d.type()
    return d.node(d.array(d.shape(), element, *limits(element)))


@cases("BitShift")
def shifts(d: Draw) -> Outputs:
    element, shapes = d.type(), d.broadcastable()
    places = (-2, 70) if d.opset >= 28 else (0, 8 * element.itemsize - 1)
    return d.node(
        d.array(shapes[0], element, *limits(element)),
        d.array(shapes[1], element, *places),
        direction=d.pick("LEFT", "RIGHT"),
    )


@cases("BitCast", count=8)
def reinterprets(d: Draw) -> Outputs:
    source, target = d.each((FLOAT32, INT32), (FLOAT64, INT64), (INT32, UINT32), (BOOL, INTEGERS[0]))
    return d.node(d.array(d.shape(), source), to=target)


@cases("Where", count=40)
def selects(d: Draw) -> Outputs:
    element, shapes = d.type(), d.broadcastable(3)
    d.exact()
    return d.node(d.array(shapes[0], BOOL), d.array(shapes[1], element), d.array(shapes[2], element))


@cases("CastLike", count=12)
def like(d: Draw) -> Outputs:
    target = d.pick(FLOAT32, FLOAT64, INT64, BOOL)
    return d.node(d.array(d.shape(), d.pick(FLOAT32, INT32)), d.array([1 if is_float(target) else 0], target))


@cases("Dropout", count=16)
def inference(d: Draw) -> Outputs:
    x = d.array(d.shape(), d.type(among=[FLOAT32, FLOAT64]))
    if d.opset < 12:
        return d.node(x, ratio=d.maybe(0.3))
    return d.node_outputs(d.pick(1, 2), x, d.maybe(np.array(0.3, FLOAT32)), d.maybe(np.array(False)))
