"""The forms that a model file may take, and those that must be refused."""

from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

X = np.array([1, 2, 3, 4], np.float32)
OPSETS = [helper.make_opsetid("", 17), helper.make_opsetid("local", 1)]


def save(nodes, initializers=(), functions=(), sparse=(), path="model.onnx"):
    ports = [[helper.make_tensor_value_info(name, TensorProto.FLOAT, [4])] for name in "xy"]
    graph = helper.make_graph(nodes, "test", *ports, initializers, sparse_initializer=sparse)
    model = helper.make_model(graph, opset_imports=OPSETS, functions=functions, ir_version=9)
    Path(path).write_bytes(model.SerializeToString())
    return path


def node(op_type, inputs, output, **attributes):
    return helper.make_node(op_type, inputs.split(), [output], **attributes)


def function(name, nodes, **options):
    return helper.make_function("local", name, ["in"], ["out"], nodes, OPSETS, **options)


def result(tenon, model):
    np.save("x", X)
    tenon.text("run", model, "-i", "x.npy", "-o", ".")
    return np.load("y.npy").tolist()


def save_with_external(location, **entries):
    weight = TensorProto(name="w", dims=[4], data_type=TensorProto.FLOAT, data_location=TensorProto.EXTERNAL)
    for key, value in {"location": location, **entries}.items():
        weight.external_data.add(key=key, value=str(value))
    Path("folder").mkdir(exist_ok=True)
    return save([node("Add", "x w", "y")], [weight], path="folder/model.onnx")


def test_nodes_may_come_in_any_order(tenon):
    assert result(tenon, save([node("Neg", "sum", "y"), node("Add", "x x", "sum")])) == [-2, -4, -6, -8]


@pytest.mark.parametrize(
    ("nodes", "cause"),
    [
        ([node("Add", "x b", "y"), node("Neg", "y", "b")], "depends on its own output"),
        ([node("Add", "x ghost", "y")], 'nothing defines value "ghost"'),
        ([node("Neg", "x", "y"), node("Abs", "x", "y")], 'value "y" is defined twice'),
        ([node("Add", "x", "y")], "input 1 is required"),
        ([node("Neg", "x", "y", colour=3)], 'attribute "colour" is not supported'),
        ([node("Softmax", "x", "y", axis=0.5)], 'attribute "axis" must be an integer, got a float'),
    ],
)
def test_a_broken_graph_is_explained(tenon, nodes, cause):
    assert cause in tenon.error("inspect", save(nodes))


def test_functions_nest_and_pass_attributes_on(tenon):
    factor = node("Constant", "", "factor")
    factor.attribute.add(name="value_float", ref_attr_name="by", type=onnx.AttributeProto.FLOAT)
    default = helper.make_attribute("by", 10.0)
    scale = function("Scale", [factor, node("Mul", "in factor", "out")], attribute_protos=[default])
    calls = [
        node("Scale", "in", "once", domain="local"),
        node("Scale", "once", "out", domain="local", by=3.0),
    ]
    model = save([node("Twice", "x", "y", domain="local")], functions=[function("Twice", calls), scale])
    assert result(tenon, model) == [30, 60, 90, 120]


def test_a_function_that_calls_itself_is_refused(tenon):
    endless = function("Again", [node("Again", "in", "out", domain="local")])
    model = save([node("Again", "x", "y", domain="local")], functions=[endless])
    assert "nest more than 32 deep" in tenon.error("inspect", model)


def test_a_sparse_initializer_becomes_dense(tenon):
    def model_with(indices):
        values = numpy_helper.from_array(np.array([10, 20], np.float32), "w")
        sparse = helper.make_sparse_tensor(values, numpy_helper.from_array(np.array(indices)), [4])
        return save([node("Add", "x w", "y")], sparse=[sparse])

    assert result(tenon, model_with([1, 3])) == [1, 12, 3, 24]
    assert result(tenon, model_with([[0], [2]])) == [11, 2, 23, 4]
    assert "sparse index 4 is out of range" in tenon.error("inspect", model_with([1, 4]))


def test_external_data_is_read_at_its_offset(tenon):
    model = save_with_external("weights", offset=3, length=16)
    Path("folder/weights").write_bytes(b"pad" + (10 * X).tobytes())
    assert result(tenon, model) == [11, 22, 33, 44]


def test_external_data_stays_inside_the_models_folder(tenon):
    Path("outside").write_bytes(X.tobytes())
    for location in ("../outside", "deeper/../../outside", str(Path("outside").resolve())):
        assert "not inside the model's folder" in tenon.error("inspect", save_with_external(location))
    Path("folder/link").symlink_to("../outside")
    assert "a link out of the model's folder" in tenon.error("inspect", save_with_external("link"))


def test_links_into_one_store_work_as_in_a_download_cache(tenon):
    save_with_external("weights")
    Path("folder/blob").write_bytes(X.tobytes())
    Path("snapshot").mkdir()
    Path("snapshot/model.onnx").symlink_to("../folder/model.onnx")
    Path("snapshot/weights").symlink_to("../folder/blob")
    assert result(tenon, "snapshot/model.onnx") == [2, 4, 6, 8]
