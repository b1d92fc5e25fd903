"""The runner must notice every way in which a case can go wrong."""

import os
import subprocess
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper

from casegen.case import Checks, write_data_set

RUNNER = Path(os.environ["TENON_CLI"]).with_name("tenon_cases")
FLOATS = helper.make_tensor_type_proto(TensorProto.FLOAT, None)
SEQUENCE = helper.make_sequence_type_proto(FLOATS)
OPTIONAL = helper.make_optional_type_proto(FLOATS)
MAP = helper.make_map_type_proto(TensorProto.STRING, FLOATS)


def floats(*values):
    return np.array(values, np.float32)


@pytest.fixture
def run(tmp_path):
    """Writes a one-node case, by default of Identity, and returns the runner's status and output."""

    def run(given, expected, checks=None, *, declared=None, node=None, listed="", flags=()):
        declared = declared or helper.make_tensor_type_proto(
            helper.np_dtype_to_tensor_dtype(given.dtype), None
        )
        ports = [[helper.make_value_info(name, declared)] for name in "xy"]
        graph = helper.make_graph([node or helper.make_node("Identity", ["x"], ["y"])], "case", *ports)
        folder = tmp_path / "case"
        write_data_set(folder, 0, graph, [given], [expected])
        onnx.save(
            helper.make_model(graph, opset_imports=[helper.make_opsetid("", 21)]), folder / "model.onnx"
        )
        (checks or Checks()).write(folder)
        (tmp_path / "list").write_text(listed)
        command = [RUNNER, "--expected-failures", tmp_path / "list", *flags, folder]
        result = subprocess.run(command, capture_output=True, text=True)
        return result.returncode, result.stdout + result.stderr

    return run


@pytest.mark.parametrize(
    ("given", "expected", "checks"),
    [
        (floats(np.nan, np.inf, 1), floats(np.nan, np.inf, 1.05), Checks(rtol=0.1)),
        (floats(0), floats(0.05), Checks(atol=0.1)),
        (floats(0, 100), floats(0.5, 100), Checks(scaled_atol=0.01)),
        (np.array([-1]), np.array([0]), Checks(integer_atol=1)),
    ],
)
def test_accepts_what_is_within_tolerance(run, given, expected, checks):
    status, output = run(given, expected, checks)
    assert (status, output.splitlines()[-1]) == (0, "1 passed, 0 failed")


@pytest.mark.parametrize(
    ("given", "expected", "checks", "message"),
    [
        (floats(1, 2), floats(1, 2.5), Checks(rtol=0.1), "element [1] of float32 [2] is 2, expected 2.5"),
        (floats(np.nan), floats(1), Checks(atol=9), "is nan, expected 1"),
        (floats(1), floats(np.nan), Checks(atol=9), "expected nan"),
        (floats(1), floats(np.inf), Checks(rtol=9), "expected inf"),
        (floats(0, np.inf), floats(1, np.inf), Checks(scaled_atol=0.1), "element [0]"),
        (np.array([2**60]), np.array([2**60 + 1]), Checks(rtol=1), "expected 1152921504606846977"),
        (np.array(["a"], object), np.array(["b"], object), None, 'is "a", expected "b"'),
        (floats(1), floats([1]), None, "got float32 [1], expected float32 [1, 1]"),
        (floats(1), np.array([1.0]), None, "expected float64 [1]"),
        (floats(1), floats(1), Checks(error="boom"), 'should have failed with "boom"'),
        (floats(1), floats(1), Checks(steps_with=["Linear"]), "no Linear among the steps"),
    ],
)
def test_reports_a_difference(run, given, expected, checks, message):
    status, output = run(given, expected, checks)
    assert (status, output.splitlines()[-1]) == (1, "0 passed, 1 failed")
    assert message in output


@pytest.mark.parametrize(
    ("declared", "given", "expected", "status"),
    [
        (SEQUENCE, [floats(1), floats(2)], [floats(1), floats(2)], 0),
        (SEQUENCE, [floats(1), floats(2)], [floats(1), floats(3)], 1),
        (SEQUENCE, [floats(1)], [], 1),
        (OPTIONAL, None, None, 0),
        (OPTIONAL, None, floats(1), 1),
        (MAP, {"a": 1, "b": 2}, {"b": 2, "a": 1}, 0),
        (MAP, {"a": 1, "b": 2}, {"b": 1, "a": 2}, 1),
        (MAP, {"a": 1}, {"c": 1}, 1),
    ],
)
def test_compares_containers(run, declared, given, expected, status):
    assert run(given, expected, declared=declared)[0] == status


ABS = helper.make_node("Abs", ["x"], ["y"])
UNKNOWN = helper.make_node("NoSuchOperator", ["x"], ["y"])
BAD_AXIS = helper.make_node("Softmax", ["x"], ["y"], axis=5)


@pytest.mark.parametrize(
    ("node", "expected", "settings", "status"),
    [
        (ABS, floats(1), {"checks": Checks(steps_without=["Abs"])}, 1),
        (BAD_AXIS, floats(1), {}, 1),
        (BAD_AXIS, floats(1), {"checks": Checks(error="out of range")}, 0),
        (BAD_AXIS, floats(1), {"checks": Checks(error="another text")}, 1),
        (UNKNOWN, floats(1), {}, 1),
        (UNKNOWN, floats(1), {"listed": "refused case why"}, 0),
        (UNKNOWN, floats(1), {"listed": "contradicts case why"}, 1),
        (ABS, floats(1), {"listed": "refused case why"}, 1),
        (ABS, floats(2), {"listed": "refused case why"}, 1),
        (ABS, floats(2), {"listed": "contradicts ca* why"}, 0),
        (ABS, floats(1), {"listed": "contradicts case why"}, 1),
        (ABS, floats(1), {"listed": "fused case why"}, 1),
        (ABS, floats(2), {"listed": "fused case why"}, 1),
        (ABS, floats(2), {"listed": "random case why"}, 0),
        (ABS, floats(2, 2), {"listed": "random case why"}, 1),
        (ABS, floats(1), {"listed": "refused gone why", "flags": ["--complete"]}, 1),
        (ABS, floats(1), {"listed": "refused case"}, 2),
        (ABS, floats(1), {"flags": ["--filter", "matches nothing"]}, 1),
    ],
)
def test_holds_a_case_to_what_is_expected_of_it(run, node, expected, settings, status):
    assert run(floats(1), expected, node=node, **settings)[0] == status
