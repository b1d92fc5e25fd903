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


DOMAINS = {"Acos": (-1, 1), "Asin": (-1, 1), "Atanh": (-0.99, 0.99), "Acosh": (1, 9), "Tan": (-1.4, 1.4)}


@cases(
    *DOMAINS, "Asinh", "Atan", "Cos", "Cosh", "Sin", "Sinh", "Log", "Log1p", "Expm1", "Reciprocal", count=10
)
def elementary(d: Draw) -> Outputs:
    return d.node(d.sprinkle(d.array(d.shape(), d.type(), *DOMAINS.get(d.op_type, (-4, 4))), np.nan, 1))


@cases("Ceil", "Floor", "Round", "Sign", count=16)
def whole_numbers(d: Draw) -> Outputs:
    d.exact()
    return d.node(d.sprinkle(d.array(d.shape(), d.type(), -9, 9), 0.5, -1.5, 2.5, 0, np.inf))


PARAMETERS = {
    **{name: ["alpha"] for name in ("LeakyRelu", "Elu", "Celu", "ThresholdedRelu", "Swish")},
    **{name: [] for name in ("Sigmoid", "Tanh", "HardSwish", "Softplus", "Softsign", "Mish")},
    "HardSigmoid": ["alpha", "beta"],
    "Selu": ["alpha", "gamma"],
    "Shrink": ["bias", "lambd"],
}


@cases(*PARAMETERS, count=12)
def activations(d: Draw) -> Outputs:
    d.tolerance(precision=FLOAT32)
    parameters = {name: d.pick(None, 0.25, 2.0) for name in PARAMETERS[d.op_type]}
    return d.node(d.array(d.shape(), d.type(among=FLOATS), -9, 9), **parameters)


@cases("Gelu", "BiasGelu", "FastGelu", "QuickGelu", domain="com.microsoft", count=6)
def gelu_forms(d: Draw) -> Outputs:
    x = d.array(d.shape(1, empty=False))
    bias = {"BiasGelu": d.array(x.shape[-1:]), "FastGelu": d.maybe(d.array(x.shape[-1:]))}.get(d.op_type)
    d.tolerance(magnitude=0.5)
    return d.node(x, bias, alpha=d.maybe(0.5) if d.op_type == "QuickGelu" else None)


@cases("GeGLU", "SwiGLU", count=12)
def gated(d: Draw) -> Outputs:
    shape, element = d.shape(), d.type()
    option = {"alpha": d.maybe(0.5)} if d.op_type == "SwiGLU" else {"approximate": d.maybe("tanh")}
    d.tolerance(2, precision=FLOAT32, magnitude=2)
    return d.node(d.array(shape, element), d.array(shape, element), **option)


@cases("IsNaN", "IsInf", count=16)
def float_classes(d: Draw) -> Outputs:
    sides = {
        f"detect_{side}": d.pick(None, 0, 1) for side in ("negative", "positive") if d.op_type == "IsInf"
    }
    x = d.random.choice([np.nan, np.inf, -np.inf, 0, 1.5], d.shape()).astype(d.type("T1"))
    return d.node(x, **sides)


@cases("Clip", count=48)
def clip(d: Draw) -> Outputs:
    element = d.type()
    x, low, high = d.array(d.shape(), element, -9, 9), d.maybe(d.integer(0, 4)), d.maybe(d.integer(2, 7))
    d.exact()
    if d.opset < 11:
        return d.node(x, min=None if low is None else low - 3.0, max=None if high is None else float(high))
    return d.node(x, *(None if bound is None else np.array(bound, element) for bound in (low, high)))
