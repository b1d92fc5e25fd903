"""Conversions between element types, on values for which the specification defines the result."""

import numpy as np

from casegen.draw import Draw
from casegen.elements import (
    BFLOAT16,
    BOOL,
    FLOAT32,
    FLOAT64,
    FLOATS,
    INTEGERS,
    STRING,
    Array,
    Type,
    is_float,
    is_integer,
    limits,
    named,
)
from casegen.family import cases
from casegen.graph import Outputs

NUMERIC_TYPE_COUNT = 25
POWER_OF_TWO = named("float8e8m0")
FLOAT8_TYPES = tuple(map(named, ("float8e4m3fn", "float8e4m3fnuz", "float8e5m2", "float8e5m2fnuz")))


def values_for(d: Draw, source: Type, target: Type) -> Array:
    count = d.pick(5, 33, 300)
    if is_integer(source) and not is_float(target):
        wide = d.array([count], source, *limits(source))  # integers wrap
    else:
        # Beyond 2**24 an oracle that goes through float32 would round twice.
        wide = d.array([count], source, -(2**24), 2**24)
    x = np.concatenate([wide, d.array([count], source, -300, 300), d.array([count], source)])
    exact = x.astype(FLOAT64)
    if target == POWER_OF_TWO:
        return x[exact > 0]
    if is_float(source) and is_integer(target):
        low, high = limits(target)
        inside = (low <= exact) & (exact <= high)
        # The specification doesn't say how a fraction becomes an integer of under 8 bits.
        return x[inside] if target in INTEGERS else np.trunc(exact[inside]).astype(source)
    return d.sprinkle(x) if source in FLOATS and target in (*FLOATS, *FLOAT8_TYPES, BOOL) else x


@cases("Cast", count=NUMERIC_TYPE_COUNT**2, opsets=[28])
def every_pair(d: Draw) -> Outputs:
    numeric = [each for each in d.types("T1") if each != STRING]
    assert len(numeric) == NUMERIC_TYPE_COUNT
    source, target = d.each(*numeric), d.each(*numeric)
    d.exact()
    return d.node(values_for(d, source, target), to=target)


@cases("Cast")
def shapes_and_opsets(d: Draw) -> Outputs:
    source, target = (d.type(constraint, among=(*FLOATS, *INTEGERS, BOOL)) for constraint in ("T1", "T2"))
    d.exact()
    return d.node(d.array(d.shape(), source, 0, 100), to=target)


@cases("Cast", count=16, since=24)
def saturation(d: Draw) -> Outputs:
    edges = [
        np.nan,
        np.inf,
        -np.inf,
        -0.0,
        240,
        248,
        448,
        464,
        465,
        57344,
        61439,
        61440,
        -1e6,
        2**-10,
        2**-17,
    ]
    d.exact()
    return d.node(np.array(edges, FLOAT32), to=d.each(*FLOAT8_TYPES), saturate=d.each(0, 1))


@cases("Cast", count=6, since=24)
def rounding_modes(d: Draw) -> Outputs:
    x = np.array([1, 1.01, 1.49, 1.5, 1.99, 0.3, 1e30, 1e-30, np.nan], FLOAT32)
    return d.node(x, to=POWER_OF_TWO, round_mode=d.each("up", "down", "nearest"), saturate=d.each(0, 1))


@cases("Cast", count=13, since=13)
def to_string(d: Draw) -> Outputs:
    source = d.each(*INTEGERS, *FLOATS, STRING)
    if (
        source in FLOATS
    ):  # how many digits a float gets is left open, so these have few and are no whole numbers
        return d.node(np.array([0.5, -2.25, 100.5, 0.125], source), to=STRING)
    return d.node(d.array([9], source, -(2**63), 2**64 - 1), to=STRING)


@cases("Cast", count=12, since=13)
def from_string(d: Draw) -> Outputs:
    target = d.each(*INTEGERS, *FLOATS)
    if target in FLOATS:
        texts = ["3.14", "1000", "1e-3", "-1E4", "+INF", "INF", "-inf", "NaN", "nan", "-0.5"]
    else:
        texts = [str(number) for number in (0, 7, *limits(target))]
    if target == BFLOAT16:  # which neither oracle can parse into
        d.expected = [np.array(texts).astype(FLOAT32).astype(target)]
    d.exact()
    return d.node(np.array(texts, STRING), to=target)
