"""Operators that rescale along an axis."""

import numpy as np

from casegen.draw import Draw
from casegen.elements import FLOAT32, FLOAT64
from casegen.family import cases
from casegen.graph import Outputs


@cases("Softmax", count=48)
def softmax(d: Draw) -> Outputs:
    shape = d.shape(1)
    has_default_axis = d.opset >= 13 or len(shape) > 1
    axis = d.axis(len(shape), negative_since=11)
    d.tolerance(magnitude=1e-3)
    return d.node(d.array(shape, d.type()), axis=d.maybe(axis) if has_default_axis else axis)


@cases("Softmax", count=12, since=13)
def extreme_logits(d: Draw) -> Outputs:
    x = d.array([3, d.pick(2, 17, 130), 3]) + FLOAT32.type(d.pick(0, 1e4, -1e4))
    x[:, 1::3] = d.each(-np.inf, np.finfo(FLOAT32).min, 3e4)
    d.tolerance(magnitude=1e-3)
    return d.node(x.transpose(0, 2, 1).copy(), axis=-1) if d.chance() else d.node(x, axis=1)


@cases("LayerNormalization", count=48)
def layer_norm(d: Draw) -> Outputs:
    element, shape = d.type(), d.shape(1)
    axis = d.maybe(d.axis(len(shape)))
    first = -1 if axis is None else axis
    shape[first:] = [max(size, 1) for size in shape[first:]]
    shape[-1] = max(shape[-1], 3)  # with fewer the variance is often so small that rounding decides
    scale, bias = (d.array(d.pick(shape[first:], d.broadcast_from(shape)), element, -2, 2) for _ in range(2))
    d.tolerance(2, magnitude=1, precision=FLOAT32)  # stash_type has the statistics computed in float32
    inputs = d.array(shape, element), scale, d.maybe(bias)
    return d.node_outputs(d.pick(1, 1, 2, 3), *inputs, axis=axis, epsilon=d.pick(None, 1e-12, 0.1))


@cases("LayerNormalization", count=4)
def large_mean(d: Draw) -> Outputs:
    """A variance taken as E[x²] - E[x]² would lose every digit here."""
    x = d.array([3, d.each(24, 384)], FLOAT32, 999, 1001)
    wide = x.astype(FLOAT64)
    normalized = (wide - wide.mean(-1, keepdims=True)) / np.sqrt(wide.var(-1, keepdims=True) + 1e-5)
    d.expected = [normalized.astype(FLOAT32)]
    d.tolerance(0.1, magnitude=1000)
    return d.node(x, np.ones(x.shape[-1], FLOAT32))


@cases("LpNormalization")
def lp_norm(d: Draw) -> Outputs:
    x = d.array(d.shape(1), d.type())
    if x.size and d.chance(0.3):
        x[0] = 0
    return d.node(x, axis=d.maybe(d.axis(x.ndim)), p=d.pick(None, 1, 2))


@cases("Softmax", "LpNormalization", count=2)
def bad_axis(d: Draw) -> Outputs:
    d.fails("out of range")
    return d.node(d.array([2, 3]), axis=d.each(2, -3))


@cases("LayerNormalization", count=2)
def scale_does_not_fit(d: Draw) -> Outputs:
    d.fails("[4]")
    return d.node(d.array([2, 3]), d.array([4]))
