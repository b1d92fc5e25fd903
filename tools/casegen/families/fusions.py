"""Graphs that the optimizer must fuse, and near misses that it must leave right."""

import math

import numpy as np

from casegen.draw import Draw
from casegen.elements import FLOAT16, FLOAT32, FLOAT64, Array, Type
from casegen.family import cases
from casegen.graph import Dims, Edge, Outputs

ROWS = (1, 2, 5, 6, 7, 13, 50)
WIDTHS = (1, 3, 16, 17, 63, 64, 65, 130)


def either_order(d: Draw, op_type: str, a: Edge, b: Edge) -> Edge:
    return d.op(op_type, *d.shuffled([a, b]))


def activations(d: Draw, shape: list[int], element: Type = FLOAT32) -> Edge:
    """An input whose last size is declared and whose others may be named, as exporters write it."""
    named: Dims = [*(f"axis{axis}" for axis in range(len(shape) - 1)), shape[-1]]
    return d.input(d.array(shape, element, -2, 2), d.pick(shape, named))


def weights(d: Draw, depth: int, width: int) -> Array:
    return d.array([depth, width], FLOAT32, -2 / math.sqrt(depth), 2 / math.sqrt(depth))


def erf_gelu(d: Draw, x: Edge, half: float = 0.5, other: Edge | None = None) -> tuple[Edge, Edge]:
    """x * 0.5 * (1 + erf(x / sqrt(2))) in one of its association orders. Returns the erf too."""
    if d.chance():
        scaled = d.op("Div", other or x, d.constant(math.sqrt(2)))
    else:
        scaled = either_order(d, "Mul", other or x, d.constant(math.sqrt(0.5)))
    erf = d.op("Erf", scaled)
    first, second, last = d.shuffled([x, either_order(d, "Add", erf, d.constant(1)), d.constant(half)])
    return either_order(d, "Mul", either_order(d, "Mul", first, second), last), erf


def layer_norm(d: Draw, x: Edge, axis: int = -1, variance_axis: int | None = None) -> tuple[Edge, Edge]:
    """The normalization without scale and bias. Returns the centred input too."""

    def mean(of: Edge, along: int) -> Edge:
        return (
            d.op("ReduceMean", of, d.constant([along]))
            if d.opset >= 18
            else d.op("ReduceMean", of, axes=[along])
        )

    centred = d.op("Sub", x, mean(x, axis))
    squared = d.op("Pow", centred, d.constant(2)) if d.chance(0.7) else d.op("Mul", centred, centred)
    variance = mean(squared, axis if variance_axis is None else variance_axis)
    deviation = d.op("Sqrt", either_order(d, "Add", variance, d.constant(d.pick(1e-12, 1e-5, 0.1))))
    return d.op("Div", centred, deviation), centred


@cases(count=96, opsets=[20])
def linear(d: Draw) -> Outputs:
    rows, depth, width = [*d.pick([], [1], [3]), d.pick(*ROWS)], d.pick(*WIDTHS, 520), d.pick(*WIDTHS)
    activation, has_bias, has_residual = (
        d.each("", "Relu", "Gelu", "erf"),
        d.each(True, False),
        d.each(True, False),
    )
    y = d.op("MatMul", activations(d, [*rows, depth]), d.constant(weights(d, depth, width)))
    if has_bias:
        y = either_order(d, "Add", y, d.constant(d.array([width])))
    if activation:
        y = erf_gelu(d, y)[0] if activation == "erf" else d.op(activation, y)
    if has_residual:
        y = either_order(d, "Add", y, activations(d, [*rows, width]))
    d.steps(has=["Linear"], lacks=["MatMul", "Relu", "Gelu", "Erf", *([] if has_residual else ["Add"])])
    d.tolerance(magnitude=1)
    return y


@cases(count=12, opsets=[20])
def feed_forward(d: Draw) -> Outputs:
    """The residual is the block's own input, which in half of the draws the product reads too."""
    width = d.pick(*WIDTHS)
    inner = d.each(width, 70)
    x = d.op("Neg", activations(d, [2, d.pick(*ROWS), width]))
    y = x if inner == width else d.op("Gelu", d.op("MatMul", x, d.constant(weights(d, width, inner))))
    y = either_order(
        d, "Add", d.op("MatMul", y, d.constant(weights(d, inner, width))), d.constant(d.array([width]))
    )
    d.steps(has=["Linear"], lacks=["MatMul", "Add", "Gelu"])
    d.tolerance(magnitude=1)
    return either_order(d, "Add", y, x)


@cases(count=48, opsets=[20])
def linear_near_miss(d: Draw) -> Outputs:
    rows, depth, width = d.pick(1, 5, 17), d.pick(3, 17), d.pick(1, 5, 17)
    product = d.op("MatMul", d.input(d.array([rows, depth])), d.constant(weights(d, depth, width)))
    addend = d.array(
        d.each([rows, 1], [], [1, 1, width], [3, rows, width], [rows, width], [7] if width == 1 else [1])
    )
    added = either_order(d, "Add", product, d.constant(addend) if d.each(True, False) else d.input(addend))
    d.tolerance(magnitude=2)
    match d.each("activation last", "product is an output", "sum is used twice", "tanh form"):
        case "activation last":
            return d.op("Relu", added)
        case "product is an output":
            return [added, product]
        case "sum is used twice":
            return d.op("Add", d.op("Relu", added), added)
        case _:
            return d.op("Gelu", added, approximate="tanh")


@cases(count=8, opsets=[17])
def linear_unusual_operands(d: Draw) -> Outputs:
    left, right = d.each(([5], [5, 3]), ([0, 5], [5, 3]), ([4, 0], [0, 3]), ([4, 5], [2, 5, 3]))
    element = d.each(FLOAT32, FLOAT64)
    product = d.op("MatMul", d.input(d.array(left, element)), d.constant(d.array(right, element)))
    d.tolerance(magnitude=4)
    return d.op("Relu", d.op("Add", product, d.constant(d.array([3], element))))


@cases(count=24, opsets=[11, 17, 18])
def decomposed_layer_norm(d: Draw) -> Outputs:
    shape = [*d.shape(0, 2, large=False), d.pick(*WIDTHS[2:])]
    y, _ = layer_norm(d, activations(d, shape), d.pick(-1, len(shape) - 1))
    y = either_order(d, "Mul", y, d.constant(d.array(shape[-1:])))
    d.steps(has=["LayerNormalization"], lacks=["ReduceMean", "Sqrt", "Mul", "Add"])
    d.tolerance(magnitude=1)
    return either_order(d, "Add", y, d.constant(d.array(shape[-1:])))


@cases(count=24, opsets=[13, 18])
def layer_norm_near_miss(d: Draw) -> Outputs:
    axis, variance_axis, scale, shows_centred = d.each(
        (1, 1, [6], False),
        (-1, 1, [6], False),
        (-1, -1, [6], True),
        (-1, -1, [6, 1], False),
        (-1, -1, [3, 1, 1, 6], False),
        (-1, -1, None, False),
    )
    y, centred = layer_norm(d, d.input(d.array([2, 6, 6])), axis, variance_axis)
    if scale:
        y = d.op("Add", d.op("Mul", y, d.array(scale)), d.array(d.pick([6], scale, [2, 1, 1, 1, 1])))
    d.tolerance(magnitude=2)
    return [y, centred] if shows_centred else y


@cases(count=24, opsets=[11, 17, 20])
def decomposed_gelu(d: Draw) -> Outputs:
    d.steps(has=["Gelu"], lacks=["Erf", "Mul"])
    return erf_gelu(d, d.input(d.array(d.shape())))[0]


@cases(count=24, opsets=[17])
def decomposed_tanh_gelu(d: Draw) -> Outputs:
    x, coefficient = d.input(d.array(d.shape())), d.each(0.044715, 0.044715, 0.045)
    cube = d.op("Pow", x, d.constant(3.0)) if d.chance() else either_order(d, "Mul", d.op("Mul", x, x), x)
    inner = either_order(d, "Add", x, either_order(d, "Mul", cube, d.constant(coefficient)))
    tanh = d.op("Tanh", either_order(d, "Mul", inner, d.constant(math.sqrt(2 / math.pi))))
    first, second, last = d.shuffled([x, either_order(d, "Add", tanh, d.constant(1)), d.constant(0.5)])
    if coefficient == 0.044715:
        d.steps(has=["Gelu"], lacks=["Tanh", "Mul"])
    return either_order(d, "Mul", either_order(d, "Mul", first, second), last)


@cases(count=12, opsets=[17])
def gelu_near_miss(d: Draw) -> Outputs:
    x, other = d.input(d.array([3, 17])), d.input(d.array([3, 17]))
    match d.each("another factor", "another input", "erf is an output"):
        case "another factor":
            return erf_gelu(d, x, half=0.501)[0]
        case "another input":
            return erf_gelu(d, x, other=other)[0]
        case _:
            return erf_gelu(d, x)


@cases(count=8, opsets=[17])
def shared_weights(d: Draw) -> Outputs:
    """Packing a weight for one node must not take it from the others that read it."""
    x, w = activations(d, [5, 17]), d.constant(weights(d, 17, 17))
    first = d.op("MatMul", d.op("Relu", d.op("MatMul", x, w)), w)
    d.tolerance(magnitude=1)
    match d.each("packed twice", "gathered", "left operand", "output"):
        case "packed twice":
            return first
        case "gathered":
            return [first, d.op("Gather", w, d.input(np.array([3, 0])))]
        case "left operand":
            return d.op("MatMul", w, d.op("Transpose", first))
        case _:
            return [first, d.op("Identity", w)]


@cases(count=6, opsets=[17])
def duplicate_and_dead_nodes(d: Draw) -> Outputs:
    x = d.input(d.array([4, 4], d.each(FLOAT32, FLOAT16)))
    d.op("Sqrt", d.op("Abs", x))
    twins = [d.op("Exp", x), d.op("Exp", x)]
    lookalikes = [
        d.op("Softmax", x, axis=0),
        d.op("Softmax", x, axis=1),
        d.op("Sub", x, twins[0]),
        d.op("Sub", twins[1], x),
    ]
    d.steps(lacks=["Sqrt", "Abs"])
    d.tolerance(magnitude=4)
    return [*twins, *lookalikes, d.op("Identity", x), d.op("Identity", twins[0])]


@cases(count=4, opsets=[17])
def constant_folding(d: Draw) -> Outputs:
    folded = d.op("Transpose", d.op("Sqrt", d.constant(d.array([9, 5], low=0))))
    d.steps(has=["Linear"], lacks=["Sqrt", "Transpose"])
    d.tolerance(magnitude=2)
    return d.op("MatMul", activations(d, [3, 5]), folded)


@cases(count=8, opsets=[17])
def buffer_reuse(d: Draw) -> Outputs:
    """A step may write over its input only if no view of that is still to be read."""
    x = d.op("Neg", d.input(d.array([6, 4])))
    view = d.op("Reshape", x, d.constant([4, 6]))
    changed = d.op("Relu", d.each(x, view))
    d.exact()
    return [changed, d.op("Abs", d.each(x, view)), *d.each([], [view])]


@cases(count=12, opsets=[13])
def spelled_out_softmax(d: Draw) -> Outputs:
    is_logarithm, axis, other_axis = d.each(False, True), d.integer(0, 2), d.each(0, 0, 1)
    x = d.input(d.array([3, 5, 17]), ["batch", 5, 17])
    shifted = d.op("Sub", x, d.op("ReduceMax", x, axes=[axis]))
    exponential = d.op("Exp", shifted)
    total = d.op("ReduceSum", exponential, d.constant([axis - other_axis]))
    d.steps(**{"has" if other_axis else "lacks": ["ReduceSum"]})
    d.tolerance(magnitude=1)
    return d.op("Sub", shifted, d.op("Log", total)) if is_logarithm else d.op("Div", exponential, total)


@cases(count=48, opsets=[20])
def integer_linear(d: Draw) -> Outputs:
    """As ONNX Runtime's dynamic quantizer writes a layer."""
    rows, depth, columns = d.pick(1, 5, 13, 140), d.pick(1, 7, 64, 201), d.pick(1, 9, 16, 70)
    a = d.input(d.random.integers(0, 256, [2, rows, depth], np.uint8), ["batch", "rows", depth])
    # Seven bits, because without VNNI ONNX Runtime's sums of pairs saturate.
    b = d.constant(d.random.integers(-64, 64, [depth, columns], np.int8))
    per_column = d.each([], [columns])
    zeros = (
        d.input(np.array(d.integer(0, 255), np.uint8), []),
        d.constant(d.random.integers(-3, 3, per_column, np.int8)),
    )
    sums = d.op("Cast", d.op("MatMulInteger", a, b, *zeros), to=1)
    scale = d.op(
        "Mul", d.input(np.array(1e-3, np.float32), []), d.constant(d.array(per_column, low=0.01, high=0.1))
    )
    y = either_order(d, "Add", either_order(d, "Mul", sums, scale), d.constant(d.array([columns])))
    if activation := d.each(None, "Gelu", "Relu"):
        y = d.op(activation, y)
    if d.each(True, False):
        y = d.op("Add", y, d.input(d.array([2, rows, columns]), ["batch", "rows", columns]))
    d.steps(has=["IntegerLinear"], lacks=["MatMulInteger", "Cast", "Gelu", "Relu"])
    d.tolerance(magnitude=10)
    return y
