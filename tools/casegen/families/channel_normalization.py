"""Normalizations of a tensor whose axes are the batch, the channels, and any others."""

import numpy as np

from casegen.draw import Draw
from casegen.elements import FLOAT32, FLOAT64
from casegen.family import cases
from casegen.graph import Outputs


@cases("BatchNormalization", count=48)
def inference(d: Draw) -> Outputs:
    element, shape = d.type(among=None if d.opset >= 14 else [FLOAT32, FLOAT64]), d.shape(2, 5)
    spatial = d.pick(None, 0, 1) if d.opset < 9 else None
    channels = shape[1:] if spatial == 0 else shape[1:2]
    scale_type, moment_type = (d.pick(element, FLOAT32) if d.opset >= 15 else element for _ in range(2))
    scale, bias = (d.array(channels, scale_type, -2, 2) for _ in range(2))
    mean, variance = d.array(channels, moment_type), d.array(channels, moment_type, 0.5, 4)
    d.tolerance(2, magnitude=4, precision=FLOAT32)
    inputs = d.array(shape, element), scale, bias, mean, variance
    return d.node(*inputs, epsilon=d.pick(None, 0.1), momentum=d.maybe(0.5), spatial=spatial)


@cases("BatchNormalization", count=24, since=14)
def training(d: Draw) -> Outputs:
    element, shape = d.type(among=[FLOAT32, FLOAT64]), [d.pick(4, 17), *d.shape(1, 3, empty=False)]
    parameters = [d.array(shape[1:2], element, 0.5, 2) for _ in range(4)]
    d.tolerance(2, magnitude=2, precision=FLOAT32)
    return d.node_outputs(
        3,
        d.array(shape, element),
        *parameters,
        epsilon=d.pick(None, 0.1),
        momentum=d.maybe(0.3),
        training_mode=1,
    )


@cases("InstanceNormalization")
def instances(d: Draw) -> Outputs:
    element, shape = d.type(), [*d.shape(2, 4), d.pick(4, 17)]
    scale, bias = (d.array(shape[1:2], element, -2, 2) for _ in range(2))
    d.tolerance(2, magnitude=2, precision=FLOAT32)
    return d.node(d.array(shape, element), scale, bias, epsilon=d.pick(None, 0.1))


@cases("GroupNormalization", opsets=[18, 21])
def groups(d: Draw) -> Outputs:
    element, count = d.type(), d.pick(1, 2, 5)
    shape = [d.pick(1, 3), count * d.pick(1, 4), *d.shape(0, 2, empty=False), d.pick(4, 17)]
    x, epsilon = d.array(shape, element), d.pick(1e-5, 0.1)
    scale, bias = (d.array([count if d.opset < 21 else shape[1], 1], element, -2, 2) for _ in range(2))
    # Neither oracle runs the form of opset 18, and both round each step of the later one.
    rows = x.astype(FLOAT64).reshape(shape[0], count, -1)
    rows = (rows - rows.mean(-1, keepdims=True)) / np.sqrt(rows.var(-1, keepdims=True) + np.float32(epsilon))
    y = rows.reshape(shape[0], scale.size, -1) * scale.astype(FLOAT64) + bias.astype(FLOAT64)
    d.expected = [y.reshape(shape).astype(element)]
    d.tolerance(2, magnitude=2)
    return d.node(x, scale.ravel(), bias.ravel(), num_groups=count, epsilon=epsilon)


@cases("MeanVarianceNormalization")
def mean_and_variance(d: Draw) -> Outputs:
    shape = [d.pick(4, 5, 9) for _ in range(d.pick(4, d.integer(1, 4)))]
    axes = d.axes(len(shape), negative_since=13)
    x = d.array(shape, d.type(among=None if d.opset >= 29 else [FLOAT32]))
    d.tolerance(10, magnitude=2, precision=FLOAT32)  # before opset 29 the oracles take E[x²] - E[x]²
    return d.node(x, axes=d.maybe(axes) if len(shape) == 4 else axes, epsilon=d.maybe(0.25, since=29))


@cases("LRN")
def local_response(d: Draw) -> Outputs:
    x = d.array(d.pick(d.shape(4, 4), d.shape(2, 5)), d.type())
    d.tolerance(2, precision=FLOAT32)
    return d.node(
        x, size=d.pick(1, 2, 3, 4, 5, 99), alpha=d.maybe(0.3), beta=d.pick(None, 0.5, 1.3), bias=d.maybe(2.0)
    )


@cases("BatchNormalization", "InstanceNormalization", count=2)
def too_few_scales(d: Draw) -> Outputs:
    d.fails("must have shape [3], got [2]")
    others = [d.array([3], low=1) for _ in range(3 if d.op_type == "BatchNormalization" else 1)]
    return d.node(d.input(d.array([2, 3, 4]), [2, 3, 4]), d.array([2]), *others)


@cases("GroupNormalization", count=2)
def uneven_groups(d: Draw) -> Outputs:
    d.fails("6 channels do not divide into 4 groups")
    return d.node(d.array([2, 6, 3]), d.array([6]), d.array([6]), num_groups=4)
