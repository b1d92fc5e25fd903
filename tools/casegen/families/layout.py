"""Operators that repeat, pad, split or make tensors."""

import numpy as np

from casegen.draw import Draw
from casegen.elements import BOOL, FLOAT32, FLOAT64, FLOATS, INT16, INT32, INT64, STRING, is_float
from casegen.family import cases
from casegen.graph import Outputs

USUAL_TYPES = (*FLOATS, INT32, INT64, BOOL, STRING)


@cases("Flatten", count=20)
def flatten(d: Draw) -> Outputs:
    x = d.array(d.shape(1), d.type(among=USUAL_TYPES))
    return d.node(x, axis=d.maybe(d.integer(-x.ndim if d.opset >= 11 else 0, x.ndim)))


@cases("Size", count=8)
def size(d: Draw) -> Outputs:
    return d.node(d.array(d.shape(), d.type(among=USUAL_TYPES)))


@cases("Expand")
def expand(d: Draw) -> Outputs:
    own, target = d.broadcastable()
    return d.node(d.array(own, d.type()), target)


@cases("Tile")
def tile(d: Draw) -> Outputs:
    x = d.array(d.shape(large=False), d.type())
    return d.node(x, [d.pick(0, *[1, 2, 3] * 4) for _ in x.shape])


@cases("ConstantOfShape", count=20)
def filled(d: Draw) -> Outputs:
    return d.node(d.shape(), value=d.maybe(d.array([1], d.type("T2", among=USUAL_TYPES))))


@cases("EyeLike", count=16)
def eye(d: Draw) -> Outputs:
    return d.node(
        d.array(d.shape(2, 2, large=False), d.pick(FLOAT32, INT64)),
        k=d.maybe(d.integer(-6, 6)),
        dtype=d.maybe(d.pick(FLOAT64, INT32)),
    )


@cases("Range")
def ranges(d: Draw) -> Outputs:
    element = d.type(among=[FLOAT32, FLOAT64, INT16, INT32, INT64])
    delta = d.pick(1, 3, -2, *([0.25, -0.7] if is_float(element) else []))
    d.tolerance(magnitude=20)
    return d.node(d.array([], element, -20, 20), d.array([], element, -20, 20), np.array(delta, element))


@cases("Split", count=48)
def split(d: Draw) -> Outputs:
    shape, parts = d.shape(1, large=False), d.pick(1, 2, 3, 14)
    axis = d.axis(len(shape), negative_since=11)
    sizes = d.maybe([d.integer(0, 3) for _ in range(parts)])
    shape[axis] = sum(sizes) if sizes else parts * 3 - (d.integer(0, 2) if d.opset >= 18 else 0)
    x = d.array(shape, d.type())
    if d.opset < 13:
        return d.node_outputs(parts, x, axis=axis, split=sizes)
    return d.node_outputs(
        parts, x, sizes, axis=axis, num_outputs=parts if d.opset >= 18 and not sizes else None
    )


@cases("Split", count=2)
def parts_do_not_add_up(d: Draw) -> Outputs:
    d.fails("add up to 6")
    return d.node_outputs(2, d.array([5]), [2, 4])


@cases("Pad", count=96, since=11)
def pad(d: Draw) -> Outputs:
    mode = d.pick(None, "constant", "reflect", "edge", *(["wrap"] if d.opset >= 19 else []))
    x = d.array(d.shape(1, empty=mode is None, large=False), d.type(among=[*FLOATS, INT32, INT64]))
    axes = d.maybe(d.axes(x.ndim), since=18)
    pads = np.zeros([x.ndim, 2], int)
    for axis in axes or range(x.ndim):
        pads[axis] = [
            d.integer(-((x.shape[axis] - 1) // 2) if x.shape[axis] and d.chance(0.2) else 0, 6)
            for _ in range(2)
        ]
    value = d.maybe(d.array([], x.dtype)) if mode in (None, "constant") else None
    # The oracles mishandle a reflection longer than its axis, and negative pads beside positive ones.
    kept = x[tuple(slice(max(-a, 0), n + min(b, 0)) for n, (a, b) in zip(x.shape, pads, strict=True))]
    options = {} if value is None else {"constant_values": value}
    d.expected = [np.pad(kept, np.maximum(pads, 0), mode or "constant", **options)]  # type: ignore[call-overload]
    d.exact()
    return d.node(x, pads[axes or slice(None)].T.ravel().tolist(), value, axes, mode=mode)


@cases("Pad", count=12, opsets=[7, 10])
def pad_by_attributes(d: Draw) -> Outputs:
    x = d.array([3, 4, 5])
    return d.node(
        x,
        pads=[d.integer(0, 2) for _ in range(6)],
        mode=d.each("constant", "reflect", "edge"),
        value=d.maybe(1.5),
    )


@cases("CenterCropPad", count=20)
def crop(d: Draw) -> Outputs:
    x = d.array(d.shape(1, empty=False, large=False), d.pick(FLOAT32, INT64))
    axes = d.maybe(d.axes(x.ndim))
    return d.node(x, [d.integer(1, 8) for _ in axes or x.shape], axes=axes)


@cases("DepthToSpace", "SpaceToDepth", count=16)
def blocks(d: Draw) -> Outputs:
    block, (batch, channels, height, width) = d.integer(1, 3), d.shape(4, 4, large=False)
    to_space = d.op_type == "DepthToSpace"
    shape = (
        [batch, channels * block**2, height, width]
        if to_space
        else [batch, channels, height * block, width * block]
    )
    return d.node(
        d.array(shape, d.type()),
        blocksize=block,
        mode=d.maybe(d.pick("DCR", "CRD"), since=11 if to_space else 28),
    )
