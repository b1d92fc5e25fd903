"""The standard's own conformance cases, from the onnx package."""

import os
import shutil
from pathlib import Path

import onnx
from onnx.backend.test.loader import load_model_tests

from casegen.case import Checks, write_data_set

# The suite's runner allows a bfloat16 two units in the last place, whatever the case asks for.
BFLOAT16_RTOL = 2**-6


def generate(folder: Path) -> str:
    node_cases = load_model_tests(kind="node")
    for case in node_cases:
        assert case.model is not None and case.data_sets is not None
        target, graph = folder / "node" / case.name, case.model.graph
        for index, (inputs, outputs) in enumerate(case.data_sets):
            write_data_set(target, index, graph, inputs, outputs)
        onnx.save(case.model, target / "model.onnx")
        is_bfloat16 = any(
            port.type.tensor_type.elem_type == onnx.TensorProto.BFLOAT16 for port in graph.output
        )
        Checks(rtol=max(case.rtol, BFLOAT16_RTOL if is_bfloat16 else 0), atol=case.atol).write(target)

    simple_cases = load_model_tests(kind="simple")
    for case in simple_cases:
        assert case.model_dir is not None
        target = shutil.copytree(case.model_dir, folder / "simple" / case.name)
        Checks(rtol=case.rtol, atol=case.atol).write(target)
    # The onnx package stopped shipping these after 1.21, so scripts/setup.sh takes them from that release.
    exported = Path(os.environ["TENON_CACHE"], "onnx-1.21.0/onnx/backend/test/data")
    pytorch_cases = sorted(exported.glob("pytorch-*/test_*"))
    assert pytorch_cases, f"{exported} has no cases"
    for source in pytorch_cases:
        Checks(rtol=1e-3, atol=1e-7).write(shutil.copytree(source, folder / source.relative_to(exported)))
    return f"{len(node_cases)} node, {len(simple_cases)} simple and {len(pytorch_cases)} PyTorch cases"
