import numpy as np
import pytest

from casegen import family
from casegen.draw import Draw
from casegen.elements import BOOL, FLOAT32, INT64
from casegen.graph import tensor_type
from casegen.oracle import NoAnswerError


def draw(op_type, domain="", opset=21):
    return Draw(np.random.default_rng(0), 0, op_type, domain, opset)


def contents(folder):
    return {file.relative_to(folder): file.read_bytes() for file in folder.rglob("*.*")}


def test_cases_depend_on_the_seed_and_nothing_else(tmp_path):
    for name, seed in (("first", 1), ("again", 1), ("other", 2)):
        family.generate("unary", tmp_path / name, seed, 0.1)
    assert contents(tmp_path / "first") == contents(tmp_path / "again") != contents(tmp_path / "other")


def test_an_invalid_draw_makes_no_case(tmp_path):
    d = draw("Add")
    with pytest.raises(NoAnswerError):
        family.write_case(tmp_path, d, d.node(d.array([2]), d.array([3])))


def test_a_valid_draw_is_no_error_case(tmp_path):
    d = draw("Add")
    d.fails("broadcast")
    with pytest.raises(NoAnswerError, match="meant to fail"):
        family.write_case(tmp_path, d, d.node(d.array([2]), d.array([2])))


def test_draws_subgraphs(tmp_path):
    d = draw("Loop")
    body = d.subgraph()
    _, go_on, total = (body.parameter(tensor_type(element, [])) for element in (INT64, BOOL, FLOAT32))
    graph = body.finish([body.op("Identity", go_on), body.op("Add", total, d.array([]))])
    assert (
        family.write_case(tmp_path, d, d.node(np.array(3), np.array(True), d.array([]), body=graph)) == "ORT"
    )


def test_draws_sequences_of_maps(tmp_path):
    d = draw("ZipMap", "ai.onnx.ml", 1)
    assert family.write_case(tmp_path, d, d.node(d.array([3, 2]), classlabels_strings=["a", "b"])) == "ORT"


def test_draws_operators_that_onnx_has_no_schema_for(tmp_path):
    d = draw("FastGelu", "com.microsoft", 1)
    assert family.write_case(tmp_path, d, d.node(d.array([3, 2]))) == "ORT"
