"""Random operators, against their distributions. Each bound is five standard errors."""

from statistics import NormalDist

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

COUNT = 200_000


@pytest.fixture
def draw(tenon):
    def draw(op_type, *inputs, outputs=1, threads=2, **attributes):
        names = [f"y{index}" for index in range(outputs)]
        constants = [numpy_helper.from_array(x, f"x{index}") for index, x in enumerate(inputs)]
        node = helper.make_node(op_type, [each.name for each in constants], names, **attributes)
        graph = helper.make_graph(
            [node], "test", [], list(map(helper.make_empty_tensor_value_info, names)), constants
        )
        onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 22)]), "model.onnx")
        tenon.text("run", "model.onnx", "-o", ".", "--threads", threads)
        results = [np.load(f"{name}.npy") for name in names]
        return results if outputs > 1 else results[0]

    return draw


def assert_frequency(hits, chance):
    assert abs(hits.mean() - chance) <= 5 * np.sqrt(chance * (1 - chance) / hits.size)


@pytest.mark.parametrize("like", [False, True])
def test_normal(draw, like):
    form = ["RandomNormalLike", np.zeros(COUNT, np.float32)] if like else ["RandomNormal"]
    y = draw(*form, mean=3.0, scale=2.0, seed=1.0, **({} if like else {"shape": [COUNT]}))
    for bound in (-4, 0, 2, 3, 4.5, 9):
        assert_frequency(y < bound, NormalDist(3, 2).cdf(bound))
    assert_frequency((y[1:] < 3) == (y[:-1] < 3), 0.5)


@pytest.mark.parametrize("dtype", [TensorProto.FLOAT, TensorProto.DOUBLE, TensorProto.FLOAT16])
def test_uniform_never_reaches_its_upper_bound(draw, dtype):
    y = draw("RandomUniform", shape=[COUNT], dtype=dtype, seed=2.0)
    assert y.dtype == helper.tensor_dtype_to_np_dtype(dtype)
    assert y.min() >= 0 and y.max() < 1
    for bound in (1 / 64, 0.25, 0.5, 0.875):
        assert_frequency(y < bound, bound)


def test_uniform_like_has_its_range(draw):
    y = draw("RandomUniformLike", np.zeros([2, COUNT]), low=-3.0, high=5.0, seed=3.0)
    assert (y.shape, y.dtype) == ((2, COUNT), np.float64)
    assert_frequency(y < -1, 0.25)


def test_bernoulli(draw):
    chances = np.array([0, 0.1, 0.5, 1], np.float32)
    y = draw("Bernoulli", np.tile(chances, [COUNT, 1]), seed=4.0, dtype=TensorProto.BOOL)
    for column, chance in zip(y.T, chances, strict=True):
        assert_frequency(column, chance)


def test_multinomial(draw):
    chances = np.array([[0.2, 0, 0.8], [0.5, 0.25, 0.25]])
    with np.errstate(divide="ignore"):
        y = draw("Multinomial", np.log(chances) + 900, sample_size=COUNT, seed=5.0)
    for (row, label), chance in np.ndenumerate(chances):
        assert_frequency(y[row] == label, chance)


def test_dropout_scales_what_it_keeps(draw):
    x = np.linspace(1, 2, COUNT, dtype=np.float32)
    y, mask = draw("Dropout", x, np.array(0.75, np.float32), np.array(True), outputs=2, seed=6)
    assert_frequency(mask, 0.25)
    np.testing.assert_array_equal(y, 4 * x * mask)


def test_a_seed_fixes_the_numbers_at_any_thread_count(draw):
    first = draw("RandomNormal", shape=[COUNT], seed=7.0, threads=1)
    np.testing.assert_array_equal(draw("RandomNormal", shape=[COUNT], seed=7.0), first)
    assert not np.array_equal(draw("RandomNormal", shape=[COUNT], seed=8.0), first)
    assert not np.array_equal(draw("RandomNormal", shape=[8]), draw("RandomNormal", shape=[8]))


def test_each_iteration_of_a_loop_draws_afresh(draw):
    ports = [helper.make_empty_tensor_value_info(name) for name in ("iteration", "condition", "noise")]
    body = helper.make_graph(
        [helper.make_node("RandomUniform", [], ["noise"], shape=[1], seed=9.0)], "body", ports[:2], ports[1:]
    )
    assert_frequency(draw("Loop", np.array(20_000), np.array(True), body=body) < 0.25, 0.25)
