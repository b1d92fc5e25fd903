"""Element-wise operators of one input."""

import math

import numpy as np

from casegen.draw import Draw
from casegen.elements import FLOAT32, FLOAT64, FLOATS
from casegen.family import cases
from casegen.graph import Outputs


@cases("Neg", "Abs", "Relu")
def signs(d: Draw) -> Outputs:
    d.exact()
    return d.node(d.sprinkle(d.array(d.shape(), d.type(), -99, 99)))


@cases("Sqrt", "Exp", count=20)
def functions(d: Draw) -> Outputs:
    d.tolerance(magnitude=0)
    return d.node(d.sprinkle(d.array(d.shape(), d.type(), -8, 8)))


@cases("Exp", count=2)
def whole_range(d: Draw) -> Outputs:
    d.tolerance(0.1, magnitude=float(np.finfo(FLOAT32).smallest_normal) * 1e6)  # subnormals may become 0
    return d.node(np.linspace(-110, 95, 4099, dtype=FLOAT32))


@cases("Erf", count=20)
def error_function(d: Draw) -> Outputs:
    x = d.sprinkle(d.array(d.shape(), d.type(among=FLOATS), -5, 5))
    if x.dtype == FLOAT64:  # the oracles would compute it in float32
        d.expected = [np.vectorize(math.erf, [FLOAT64])(x)]
    return d.node(x)


@cases("Gelu", count=24)
def gelu(d: Draw) -> Outputs:
    # The function that defines it has float32 constants, and 1 + erf(x) cancels for a negative x.
    d.tolerance(precision=FLOAT32, magnitude=0.5)
    x = d.sprinkle(d.array(d.shape(), d.type(), -7, 7), np.nan, np.inf, 0, 60, -60)
    return d.node(x, approximate=d.pick(None, "none", "tanh", "tanh"))
