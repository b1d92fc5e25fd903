"""Files that NumPy writes go through an identity model, and NumPy reads the result."""

from pathlib import Path

import numpy as np
import pytest
from numpy.lib import format as npy

NUMBERS = ["float16", "float32", "float64", *(f"{s}int{bits}" for s in ("", "u") for bits in (8, 16, 32, 64))]
SHAPES = [(), (0,), (3, 0, 2), (1,), (5,), (2, 3), (2, 1, 3, 4)]


@pytest.fixture
def through(tenon, models):
    def run(array, version=None):
        with Path("x.npy").open("wb") as file:
            npy.write_array(file, array, version)
        kind = "string" if array.dtype.kind in "US" else array.dtype.name
        tenon.text("run", models / f"identity_{kind}.onnx", "-i", "x=x.npy", "-o", ".")
        return np.load("y.npy")

    return run


@pytest.mark.parametrize("name", [*NUMBERS, "bool"])
@pytest.mark.parametrize("byte_order", "<>")
@pytest.mark.parametrize("order", "CF")
def test_every_bit_comes_back(through, name, byte_order, order):
    dtype = np.dtype(name)
    random = np.random.default_rng(0)
    for shape in SHAPES:
        size = int(np.prod(shape)) * dtype.itemsize
        expected = random.integers(0, 2 if name == "bool" else 256, size, np.uint8).view(dtype).reshape(shape)
        actual = through(expected.astype(dtype.newbyteorder(byte_order), order=order))
        assert (actual.dtype, actual.shape, actual.tobytes()) == (dtype, shape, expected.tobytes())


@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
def test_every_version(through, version):
    array = np.arange(6, dtype=np.float32).reshape(2, 3)
    np.testing.assert_array_equal(through(array, version), array, strict=True)


@pytest.mark.parametrize("dtype", ["<U", ">U", "S"])
@pytest.mark.parametrize("order", "CF")
def test_strings(through, dtype, order):
    strings = np.array([["Zoë 🦊", "", "a\0b"], ["中文", "🦊" * 1500, " x "]])
    for expected in (strings, strings[0, 0, ...], strings[:, :0], np.array([""])):
        encoded = np.char.encode(expected, "utf-8") if dtype == "S" and expected.size else expected
        actual = through(np.asarray(encoded).astype(dtype, order=order))
        assert (actual.shape, actual.tolist()) == (expected.shape, expected.tolist())


def test_the_data_starts_aligned_for_a_memory_map(through):
    through(np.ones((1,) * 12, np.float64))
    assert np.load("y.npy", mmap_mode="r").offset % 64 == 0


@pytest.mark.parametrize(
    ("array", "cause"),
    [
        (np.array(["a", 1], dtype=object), "pickled Python objects"),
        (np.zeros(2, [("a", "f4"), ("b", "i4")]), "has fields"),
        (np.zeros(2, np.complex64), '"<c8" is not supported'),
        (np.zeros(2, "datetime64[s]"), '"<M8[s]" is not supported'),
        (np.zeros((1,) * 13, np.float32), "at most 12 axes"),
        (np.array([b"fine", b"\xff"]), "string 1 is not UTF-8"),
        (np.array(["\ud800"]), "string 0 has the code 55296"),
    ],
)
def test_an_array_that_is_no_tensor_is_refused_by_name(tenon, models, array, cause):
    np.save("x.npy", array)
    error = tenon.error("run", models / "identity_float32.onnx", "-i", "x.npy", "-o", "out")
    assert error.startswith('tenon: "x.npy": ')
    assert cause in error


def test_other_files_are_refused_by_name(tenon, models):
    np.savez("archive.npz", x=np.zeros(1))
    np.savetxt("table.csv", np.zeros(3))
    Path("empty.npy").touch()
    causes = {"archive.npz": ".npz archive", "table.csv": "not an .npy", "empty.npy": "is empty"}
    for file, cause in {**causes, "absent.npy": "No such file"}.items():
        error = tenon.error("run", models / "identity_float32.onnx", "-i", file, "-o", "out")
        assert file in error
        assert cause in error


def test_a_pipe_is_read_and_a_cut_is_noticed_with_or_without_one(tenon, models):
    np.save("x.npy", np.arange(100_000, dtype=np.float32))
    whole = Path("x.npy").read_bytes()
    run = ("run", models / "identity_float32.onnx", "-o", "out", "-i")
    tenon.text(*run, "/dev/stdin", stdin=whole)
    assert Path("out/y.npy").read_bytes() == whole

    Path("x.npy").write_bytes(whole[:-1])
    cause = "float32 [100000] needs 400000 bytes of data, and it has 399999"
    assert cause in tenon.error(*run, "x.npy")
    assert cause in tenon.error(*run, "/dev/stdin", stdin=whole[:-1])
