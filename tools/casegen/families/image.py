"""Resizing, sampling and the choice of boxes."""

import math
from fractions import Fraction

import numpy as np

from casegen.draw import Draw
from casegen.elements import FLOAT32, FLOAT64, INT32, UINT8
from casegen.families.pooling import boxes
from casegen.family import cases
from casegen.graph import Outputs

MAPPINGS = (None, "half_pixel", "pytorch_half_pixel", "align_corners", "asymmetric", "tf_crop_and_resize")
NO_FLOATS = np.zeros([0], FLOAT32)


@cases("Resize", count=200, since=11)
def resize(d: Draw) -> Outputs:
    mode, mapping = (
        d.pick("nearest", "linear", "cubic"),
        d.pick(*MAPPINGS, *(["half_pixel_symmetric"] if d.opset >= 19 else [])),
    )
    x = d.array(
        [d.pick(1, 2), d.pick(1, 3), d.pick(2, 5, 8), d.pick(3, 4, 17)],
        d.pick(FLOAT32, UINT8, INT32) if mode == "nearest" else FLOAT32,
    )
    axes = d.maybe(d.pick([2, 3], [3, -2]), since=18)
    kept = [] if axes else x.shape[:2]
    scales = (
        None
        if d.chance() and (mode, mapping) != ("nearest", "half_pixel_symmetric")  # see below
        else np.array([*(1 for _ in kept), *(d.pick(0.5, 0.75, 1.5, 2, 2.25) for _ in range(2))], FLOAT32)
    )
    sizes = [*kept, d.integer(2, 12), d.integer(2, 20)] if scales is None else None
    crops = mapping == "tf_crop_and_resize"
    # Round bounds would put positions on ties, which the last bit of the oracle's arithmetic decides.
    region = (
        np.array([*(0 for _ in kept), -0.1307, 0.2113, *(1 for _ in kept), 0.7741, 1.1933], FLOAT32)
        if crops
        else None
    )
    # The reference picks the wrong pixels for a position within rounding of a whole one, as a centre is.
    antialias = d.maybe(1, since=18) if mode != "nearest" and mapping != "half_pixel_symmetric" else None
    policy = d.pick(None, "not_larger", "not_smaller") if axes and sizes else None
    # ONNX Runtime renormalizes at the borders, and leaves alone an axis whose size a crop or a policy keeps.
    if antialias or crops or (policy and mapping != "half_pixel_symmetric"):
        d.oracle = "reference"
    if d.opset < 13:
        region, scales = (NO_FLOATS if each is None else each for each in (region, scales))
    d.tolerance(4, magnitude=4)
    return d.node(
        x,
        region,
        scales,
        sizes,
        mode=mode,
        coordinate_transformation_mode=mapping,
        axes=axes,
        antialias=antialias,
        keep_aspect_ratio_policy=policy,
        nearest_mode=d.pick(None, "round_prefer_ceil", "floor", "ceil"),
        extrapolation_value=d.maybe(3.0),
        cubic_coeff_a=d.maybe(-0.5),
        exclude_outside=d.maybe(1) if mode == "cubic" else None,
    )


@cases("Resize", count=12)
def any_axes(d: Draw) -> Outputs:
    x = d.array(d.shape(1, 5, empty=False, large=False), d.pick(FLOAT32, FLOAT64))
    d.oracle = "reference"  # ONNX Runtime interpolates only along the axes of an image
    d.tolerance(4, magnitude=4, precision=FLOAT32)
    if d.opset < 13:
        d.opset = 13
    return d.node(x, None, None, [d.integer(1, 6) for _ in x.shape], mode=d.pick("linear", "cubic"))


@cases("Resize", count=24, since=19)
def nearest_about_the_centre(d: Draw) -> Outputs:
    """By the specification's formula in fractions, as both oracles round some whole positions down."""
    size = d.pick(3, 4, 17)
    scale, by_size = d.each(
        (Fraction(3, 2), False), (Fraction(3, 4), False), (Fraction(d.integer(1, 20), size), True)
    )
    count, half = math.floor(size * scale), Fraction(1, 2)
    offset = size * half * (1 - count / (size * scale))
    positions = [offset + (index + half) / scale - half for index in range(count)]
    d.expected = [np.clip([*map(math.floor, positions)], 0, size - 1).astype(FLOAT32)]
    target = (None, [count]) if by_size else (np.array([float(scale)], FLOAT32), None)
    mapping = "half_pixel_symmetric"
    return d.node(
        np.arange(size, dtype=FLOAT32),
        None,
        *target,
        coordinate_transformation_mode=mapping,
        nearest_mode="floor",
    )


@cases("Upsample", "Resize", count=12, opsets=[7, 9])
def older_forms(d: Draw) -> Outputs:
    d.opset = 10 if d.op_type == "Resize" else d.opset
    scales = [1.0, 1.0, d.pick(1.0, 2.0, 3.0), d.pick(1.5, 2.0, 0.5 if d.opset == 10 else 4.0)]
    x, mode = d.array([1, 2, 3, 6]), d.pick(None, "linear")
    d.tolerance(magnitude=4)
    return (
        d.node(x, scales=scales, mode=mode)
        if d.opset < 9
        else d.node(x, np.array(scales, FLOAT32), mode=mode)
    )


@cases("GridSample", count=72)
def grid_sample(d: Draw) -> Outputs:
    rank = d.pick(2, 3) if d.opset >= 20 else 2
    mode = d.pick("nearest", "linear", "cubic" if rank == 2 else "linear")
    x = d.array(
        [2, 3, *(d.integer(2, 7) for _ in range(rank))],
        d.pick(FLOAT32, FLOAT64) if d.opset >= 20 else FLOAT32,
    )
    grid = d.array([2, *(d.integer(1, 5) for _ in range(rank)), rank], x.dtype, -1.8, 1.8)
    d.tolerance(4, magnitude=4, precision=FLOAT32)
    return d.node(
        x,
        grid,
        mode=mode if d.opset >= 20 or mode == "nearest" else f"bi{mode}",
        padding_mode=d.pick(None, "border", "reflection"),
        align_corners=d.maybe(1),
    )


@cases("AffineGrid", count=12)
def affine(d: Draw) -> Outputs:
    rank = d.pick(2, 3)
    d.tolerance(magnitude=4)
    return d.node(
        d.array([2, rank, rank + 1]),
        [2, 1, *(d.integer(2, 6) for _ in range(rank))],
        align_corners=d.maybe(1),
    )


@cases("NonMaxSuppression", count=32)
def suppression(d: Draw) -> Outputs:
    batch, classes, count, is_centred = d.pick(1, 2), d.pick(1, 3), d.pick(0, 1, 30, 200), d.pick(0, 1)
    corners = np.stack([boxes(d, count) for _ in range(batch)])
    corners = np.abs(corners) if is_centred else corners[..., d.pick([0, 1, 2, 3], [2, 1, 0, 3])]
    scores = d.array([batch, classes, count], FLOAT32, 0, 1).round(2)
    limits = [d.pick(0, 3, 2**62)], d.maybe(np.array([0.3], FLOAT32)), d.maybe(np.array([0.5], FLOAT32))
    return d.node(corners, scores, *limits, center_point_box=is_centred)
