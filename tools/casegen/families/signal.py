"""Fourier transforms, windows and mel filters."""

import numpy as np

from casegen.draw import Draw
from casegen.elements import FLOAT32, FLOAT64
from casegen.family import cases
from casegen.graph import Outputs


@cases("DFT", count=48)
def transforms(d: Draw) -> Outputs:
    inverse, onesided = d.pick(0, 1), d.pick(0, 1)
    shape = [size + 1 for size in d.shape(2, 3, empty=False, large=False)]
    x = d.array([*shape, d.pick(1, 2) if not onesided else 1 + inverse], d.pick(FLOAT32, FLOAT64))
    axis, length = d.integer(1, len(shape) - 1), d.maybe(np.array(d.pick(2, 7, 16, 400)))
    d.oracle = (
        "reference"  # ONNX Runtime's twiddle factors lose three digits at lengths that aren't powers of two
    )
    d.tolerance(of_output=True)
    if d.opset < 20:
        return d.node(x, length, axis=axis, inverse=inverse, onesided=onesided)
    return d.node(x, length, np.array(axis), inverse=inverse, onesided=onesided)


@cases("STFT", count=24)
def frames(d: Draw) -> Outputs:
    parts, length = d.pick(1, 2), d.pick(8, 15, 32)
    window = d.maybe(d.array([length], FLOAT32, 0, 1))
    d.tolerance(10, of_output=True)
    x = d.array([2, d.pick(32, 101), parts])
    return d.node(
        x,
        np.array(d.pick(1, 5, 40)),
        window,
        np.array(length) if window is None or d.chance() else None,
        onesided=0 if parts == 2 else d.maybe(1),
    )


@cases("HannWindow", "HammingWindow", "BlackmanWindow", count=8)
def windows(d: Draw) -> Outputs:
    d.tolerance(magnitude=1, precision=FLOAT32)
    return d.node(np.array(d.integer(2, 400)), periodic=d.maybe(0), output_datatype=d.maybe(FLOAT64))


@cases("MelWeightMatrix", count=12)
def mel(d: Draw) -> Outputs:
    edges = [np.array(hertz, FLOAT32) for hertz in (d.pick(0, 125), d.pick(3800, 7600))]
    return d.node(np.array(d.pick(8, 80)), np.array(d.pick(16, 400, 512)), np.array(16000), *edges)
