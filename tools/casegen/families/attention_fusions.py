"""Attention written out as MatMul, Softmax and MatMul, which the optimizer must fuse or leave right."""

import math
from dataclasses import dataclass

import numpy as np

from casegen.draw import Draw
from casegen.elements import FLOAT32
from casegen.family import cases
from casegen.graph import Dims, Edge, Outputs

# On both sides of the sizes of vectors and of blocks of queries and keys.
LENGTHS = (1, 2, 7, 15, 16, 17, 63, 64, 65, 127, 128, 129, 200)
LOWEST = float(np.finfo(FLOAT32).min)


@dataclass
class Heads:
    """Queries, transposed keys and values, each [batch, heads, ., .]."""

    q: Edge
    k: Edge
    v: Edge
    depth: int
    scores_shape: list[int]


def draw_heads(d: Draw, queries: int, keys: int, layout: str) -> Heads:
    batch, heads, depth = d.pick(1, 2), d.pick(1, 3), d.pick(1, 8, 20, 32, 64)

    def operand(name: str, length: int, width: int, is_transposed: bool = False) -> Edge:
        def values(shape: list[int], dims: Dims) -> Edge:
            return d.input(d.array(shape, FLOAT32, -1.5, 1.5), d.pick(shape, dims))

        if layout == "heads first":
            x = values([batch, heads, length, width], ["batch", heads, name, width])
            return d.op("Transpose", x, perm=[0, 1, 3, 2]) if is_transposed else x
        if layout == "ready":
            shape = [batch, heads, *([width, length] if is_transposed else [length, width])]
            return values(shape, ["batch", *shape[1:]])
        x = values([batch, length, heads * width], ["batch", name, heads * width])
        split = d.op("Reshape", x, d.constant([0, 0, heads, width]))
        return d.op("Transpose", split, perm=[0, 2, 3, 1] if is_transposed else [0, 2, 1, 3])

    q, k = operand("queries", queries, depth), operand("keys", keys, depth, is_transposed=True)
    return Heads(q, k, operand("keys", keys, d.pick(depth, depth, 17)), depth, [batch, heads, queries, keys])


def scaled_scores(d: Draw, heads: Heads, scaling: str) -> Edge:
    q, k, scale = heads.q, heads.k, 1 / math.sqrt(heads.depth)
    if scaling == "both operands":
        q, k = (d.op("Mul", each, d.constant(math.sqrt(scale))) for each in (q, k))
    elif scaling == "queries":
        q = d.op("Mul", q, d.constant(scale))
    scores = d.op("MatMul", q, k)
    if scaling == "divide":
        return d.op("Div", scores, d.constant(1 / scale))
    return d.op("Mul", *d.shuffled([scores, d.constant(scale)])) if scaling == "multiply" else scores


def add_mask(d: Draw, scores: Edge, shape: list[int], fill: float, hides_rows: bool = False) -> Edge:
    """Hides keys at random, or a run of them at either end as padding does."""
    mask = d.array(shape, FLOAT32, -1, 1) if d.chance(0.3) else np.zeros(shape, FLOAT32)
    if shape and shape[-1] > 1:
        cut, keys = d.integer(1, shape[-1] - 1), np.arange(shape[-1])
        scattered = (d.random.random(shape) < 0.4) & (keys != cut)
        mask[np.broadcast_to(d.pick(keys >= cut, keys < cut, scattered), shape)] = fill
    if hides_rows:
        mask.reshape(-1, shape[-1])[::2] = fill
    return d.op("Add", *d.shuffled([scores, d.constant(mask) if d.chance(0.2) else d.input(mask, shape)]))


def attend(d: Draw, scores: Edge, heads: Heads) -> Edge:
    d.steps(has=["FusedAttention"], lacks=["Softmax", "MatMul"])
    d.tolerance(magnitude=1)
    return d.op("MatMul", d.op("Softmax", scores, axis=d.pick(-1, 3)), heads.v)


@cases(count=60, opsets=[11, 17])
def layouts_and_scales(d: Draw) -> Outputs:
    keys = d.pick(*LENGTHS)
    heads = draw_heads(d, d.pick(keys, d.pick(*LENGTHS)), keys, d.each("split", "heads first", "ready"))
    scores = scaled_scores(d, heads, d.each("divide", "multiply", "both operands", "queries", "none"))
    if d.each(True, False):
        scores = add_mask(d, scores, [heads.scores_shape[0], 1, 1, keys], d.pick(-1e4, LOWEST, -np.inf))
    y = attend(d, scores, heads)
    if d.each(True, False):
        y = d.op("Reshape", d.op("Transpose", y, perm=[0, 2, 1, 3]), d.constant([0, 0, -1]))
    return y


@cases(count=48, opsets=[17])
def mask_broadcasts(d: Draw) -> Outputs:
    heads = draw_heads(d, d.pick(*LENGTHS), d.pick(*LENGTHS), d.pick("split", "ready"))
    shape = [d.each(size, 1) for size in heads.scores_shape]
    while shape and shape[0] == 1 and d.chance():
        shape.pop(0)
    return attend(
        d, add_mask(d, scaled_scores(d, heads, "divide"), shape, d.each(-1e4, LOWEST, -np.inf)), heads
    )


@cases(count=12, opsets=[17])
def fully_masked_rows(d: Draw) -> Outputs:
    """With the lowest float such a row attends to every key alike, and with -inf it is NaN."""
    heads = draw_heads(d, d.pick(2, 17), d.each(5, 64, 130), "split")
    scores = scaled_scores(d, heads, "divide")
    return attend(d, add_mask(d, scores, heads.scores_shape, d.each(LOWEST, -np.inf), hides_rows=True), heads)


@cases(count=32, opsets=[17])
def near_miss(d: Draw) -> Outputs:
    miss = d.each(
        "scores shown",
        "weights shown",
        "other axis",
        "larger mask",
        "shared keys",
        "scale per key",
        "no heads",
        "no keys",
    )
    batch = [] if miss == "no heads" else [1, 3]
    keys = 0 if miss == "no keys" else 9
    key_batch = [1, 1] if miss == "shared keys" else batch
    q, k, v = (
        d.input(d.array(s, low=-1, high=1))
        for s in ([*batch, 9, 4], [*key_batch, 4, keys], [*key_batch, keys, 5])
    )
    scale = d.array([keys] if miss == "scale per key" else [], low=0.5, high=1)
    scores = d.op("Mul", d.op("MatMul", q, k), d.constant(scale))
    mask = d.array(d.pick([2, 1, 1, 9], [2, 1, 1, 1, 9]) if miss == "larger mask" else [keys])
    weights = d.op("Softmax", d.op("Add", scores, d.input(mask)), axis=-2 if miss == "other axis" else -1)
    d.tolerance(magnitude=1)
    shown = {"scores shown": [scores], "weights shown": [weights]}.get(miss, [])
    return [d.op("MatMul", weights, v), *shown]


@cases(count=24, opsets=[18])
def as_pytorch_writes_it(d: Draw) -> Outputs:
    """The keys are transposed at rank 3, and a row of weights that is NaN becomes zeros."""
    batch, heads, queries, keys, depth = d.pick(1, 2), 3, d.pick(2, 17), d.pick(5, 130), 8
    q, k, v = (
        d.input(d.array([batch, heads, length, depth], low=-1, high=1), ["batch", heads, name, depth])
        for name, length in (("queries", queries), ("keys", keys), ("keys", keys))
    )
    leading, rows, columns = (
        d.op("Shape", k, start=start, end=end) for start, end in ((0, 2), (2, 3), (3, 4))
    )
    flat = d.op("Reshape", k, d.op("Concat", d.constant([-1]), rows, columns, axis=0))
    swapped = d.op(
        "Reshape", d.op("Transpose", flat, perm=[0, 2, 1]), d.op("Concat", leading, columns, rows, axis=0)
    )
    scores = scaled_scores(d, Heads(q, swapped, v, depth, []), "both operands")
    masked = add_mask(d, scores, [batch, 1, queries, keys], d.each(-np.inf, LOWEST, np.nan), hides_rows=True)
    weights = d.op("Softmax", masked, axis=-1)
    substitute = d.each(0.0, 0.0, 0.0, 0.5)
    if substitute == 0:
        d.steps(has=["FusedAttention"], lacks=["Softmax", "Where", "Transpose", "Reshape"])
    d.tolerance(magnitude=1)
    return d.op("MatMul", d.op("Where", d.op("IsNaN", weights), d.constant(substitute), weights), v)


@cases(count=4, opsets=[18])
def reshapes_that_are_no_transpose(d: Draw) -> Outputs:
    flat, restored = d.each(([-1, 5, 4], [2, 3, 5, 4]), ([-1, 4, 5], [3, 2, 5, 4]))
    x = d.op("Reshape", d.input(d.array([2, 3, 4, 5]), [2, 3, 4, 5]), d.constant(flat))
    return d.op("Reshape", d.op("Transpose", x, perm=[0, 2, 1]), d.constant(restored))
