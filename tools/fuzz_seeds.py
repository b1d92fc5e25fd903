"""Writes the fuzzers' first inputs, into a folder for each target."""

import argparse
import os
import shutil
import sys
from collections import Counter
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto

MOST_BYTES = 4096
MOST_OF_A_KIND = 8
FED_TYPES = {TensorProto.FLOAT, TensorProto.UINT8, TensorProto.INT8}


def with_inputs_settled(case: Path) -> onnx.ModelProto:
    """Indices and sizes become constants, which can be mutated. Other inputs get sizes for names."""
    model = onnx.load(case / "model.onnx", load_external_data=False)
    constants = {tensor.name for tensor in model.graph.initializer}
    for index, port in enumerate([port for port in model.graph.input if port.name not in constants]):
        file = case / f"test_data_set_0/input_{index}.pb"
        if not port.type.HasField("tensor_type") or not file.exists():
            continue
        tensor = onnx.load_tensor(file)
        if tensor.data_type in FED_TYPES and np.prod(tensor.dims) > 8:
            for dimension, size in zip(port.type.tensor_type.shape.dim, tensor.dims, strict=False):
                if not dimension.HasField("dim_value"):
                    dimension.dim_param = str(size)
        else:
            tensor.name = port.name
            model.graph.initializer.append(tensor)
            model.graph.input.remove(port)
    for output in model.graph.output:
        output.ClearField("type")
    return model


def write_models(cases: Path, folder: Path) -> None:
    seen: Counter[object] = Counter()
    for number, file in enumerate(sorted(cases.glob("*/*/model.onnx"))):
        if file.stat().st_size > MOST_BYTES:
            continue
        model = with_inputs_settled(file.parent)
        kind = frozenset((node.op_type, len(node.attribute)) for node in model.graph.node)
        if model.ByteSize() <= MOST_BYTES and seen[kind] < MOST_OF_A_KIND:
            seen[kind] += 1
            onnx.save(model, folder / f"graph/{number}.onnx")
            if seen[kind] == 1:
                shutil.copy(file, folder / f"onnx/{number}.onnx")
    if not seen:
        sys.exit(f"{cases} has no cases")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", type=Path)
    parser.add_argument("folder", type=Path)
    arguments = parser.parse_args()
    folder: Path = arguments.folder
    for target in ("graph", "onnx", "checkpoint", "npy"):
        (folder / target).mkdir(parents=True, exist_ok=True)
    write_models(arguments.cases, folder)
    for number, file in enumerate(Path(os.environ["TENON_FIXTURES"]).rglob("*")):
        if file.name.endswith(("checkpoint", "trained")):
            shutil.copy(file, folder / f"checkpoint/{number}")
    for number, dtype in enumerate(("<f4", ">f8", "<i8", "u1", "?", "<f2", "<U3", ">U1", "S4")):
        array = np.arange(6).reshape(2, 3).astype(dtype)
        np.save(folder / f"npy/{number}.npy", array.T if number % 2 else array)


if __name__ == "__main__":
    main()
