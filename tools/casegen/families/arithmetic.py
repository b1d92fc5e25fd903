"""Element-wise operators of two inputs."""

import numpy as np

from casegen.draw import Draw
from casegen.elements import FLOAT32, FLOATS, INT32, INTEGERS, is_float, limits
from casegen.family import cases
from casegen.graph import Outputs


@cases("Add", "Sub", "Mul", count=48)
def broadcasts(d: Draw) -> Outputs:
    element = d.type()
    d.exact()
    return d.node(*(d.sprinkle(d.array(shape, element, -99, 99)) for shape in d.broadcastable()))


@cases("Add", "Sub", "Mul", count=16, since=14)
def wraps_around(d: Draw) -> Outputs:
    element = d.type(among=INTEGERS)
    return d.node(*(d.array(shape, element, *limits(element)) for shape in d.broadcastable()))


@cases("Add", "Mul", count=4)
def one_input_twice(d: Draw) -> Outputs:
    x = d.op("Neg", d.input(d.array(d.shape())))
    d.exact()
    return d.node(x, x)


@cases("Div", count=48)
def quotients(d: Draw) -> Outputs:
    element = d.type()
    dividend, divisor = (d.sprinkle(d.array(shape, element, -99, 99)) for shape in d.broadcastable())
    if not is_float(element):
        divisor[divisor == 0] = 7
    d.exact()
    return d.node(dividend, divisor)


@cases("Pow", count=48)
def powers(d: Draw) -> Outputs:
    base_type = d.type()
    exponent_type = d.type("T1") if d.opset >= 12 else base_type
    base_shape, exponent_shape = d.broadcastable()
    if is_float(base_type):
        base = d.sprinkle(d.array(base_shape, base_type, d.pick(-3, 0.1), 3))
        return d.node(base, d.array(exponent_shape, exponent_type, -3, 3))
    # An integer result is defined only where the power is a whole number.
    return d.node(
        d.array(base_shape, base_type, -6, 6), d.array(exponent_shape, INT32, 0, 9).astype(exponent_type)
    )


@cases("Pow", count=16)
def common_exponents(d: Draw) -> Outputs:
    element = d.type(among=FLOATS)
    exponent = np.full(d.pick((), (1,)), d.each(2, 3, 0.5, 1, -1, 0, -0.5, 4), element)
    return d.node(d.input(d.sprinkle(d.array(d.shape(), element), np.nan, np.inf, 0)), d.constant(exponent))


@cases("Add", "Sub", "Mul", "Div", "Pow", count=3)
def shapes_do_not_broadcast(d: Draw) -> Outputs:
    left, right = d.each(([2, 3], [2]), ([4, 1, 3], [5, 2]), ([0], [2]))
    d.fails("broadcast")
    return d.node(d.array(left), d.array(right))


@cases("Add", count=2)
def types_differ(d: Draw) -> Outputs:
    d.fails("int32")
    return d.node(d.array([3], FLOAT32), d.array([3], INT32))


@cases("Mod", count=48)
def remainders(d: Draw) -> Outputs:
    element = d.type()
    dividend, divisor = (d.array(shape, element, -99, 99) for shape in d.broadcastable())
    divisor[divisor == 0] = 7
    return d.node(dividend, divisor, fmod=1 if is_float(element) and d.opset < 28 else d.pick(None, 0, 1))


@cases("Max", "Min", "Sum", "Mean", since=8)
def variadic(d: Draw) -> Outputs:
    element = d.type()
    d.tolerance(magnitude=4)
    return d.node(*(d.array(shape, element) for shape in d.broadcastable(d.integer(1, 4))))


@cases("Max", "Min", count=4)
def nan_wins(d: Draw) -> Outputs:
    return d.node(*(d.random.choice([np.nan, 1, 2], [40]).astype(FLOAT32) for _ in range(3)))


@cases("PRelu")
def slopes(d: Draw) -> Outputs:
    x = d.array(d.shape(), d.type())
    return d.node(x, d.array(d.broadcast_from(x.shape), x.dtype))
