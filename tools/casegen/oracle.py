"""Expected outputs, from implementations that share nothing with Tenon."""

import copy
from collections.abc import Callable, Mapping, Sequence

import numpy as np
import onnx
from onnx import TypeProto, helper, numpy_helper
from onnx.reference import ReferenceEvaluator

from casegen import ort
from casegen.case import Value
from casegen.elements import BFLOAT16, FLOAT16, FLOAT32, STRING, Type, number_of
from casegen.graph import tensor_type

Feeds = Mapping[str, Value]
HALF_TYPES = (FLOAT16, BFLOAT16)


class NoAnswerError(Exception):
    """No oracle gave outputs that fit the model."""


def answer(model: onnx.ModelProto, feeds: Feeds, only: str = "any") -> tuple[str, list[Value]]:
    """The name and outputs of the first oracle whose types and shapes agree with ONNX's inference."""
    try:
        inferred = infer_outputs(model, feeds, strict=True)
    except onnx.shape_inference.InferenceError as error:
        raise NoAnswerError(f"inference: {error}") from None
    oracles: dict[str, Callable[[], list[Value]]] = {
        "ORT": lambda: ort.run(model.SerializeToString(), feeds),
        "ORT in float32": lambda: _run_widened(model, feeds, inferred),
        "reference": lambda: _run_reference(model, feeds),
    }
    reasons = []
    for name in oracles if only == "any" else [only]:
        try:
            return name, [_conform(*pair) for pair in zip(oracles[name](), inferred, strict=True)]
        except Exception as error:
            reasons.append(f"{name}: {error}")
    raise NoAnswerError("; ".join(reasons))


def infer_outputs(model: onnx.ModelProto, feeds: Feeds, strict: bool = False) -> list[TypeProto]:
    """Inference is shown the inputs' values, so that it can tell most shapes."""
    known = copy.deepcopy(model)
    for port in known.graph.input:
        if port.type.HasField("tensor_type"):
            port.type.CopyFrom(tensor_type(feeds[port.name].dtype, feeds[port.name].shape))
            known.graph.initializer.append(numpy_helper.from_array(feeds[port.name], port.name))
    inferred = onnx.shape_inference.infer_shapes(known, check_type=strict, strict_mode=strict)
    return [port.type for port in inferred.graph.output]


def _run_reference(model: onnx.ModelProto, feeds: Feeds) -> list[Value]:
    return list(ReferenceEvaluator(model).run(None, dict(feeds)))


def _run_widened(model: onnx.ModelProto, feeds: Feeds, inferred: Sequence[TypeProto]) -> list[Value]:
    """ONNX Runtime lacks most half-precision kernels, and the reference rounds every partial sum."""
    wide, wide_feeds = copy.deepcopy(model), dict(feeds)
    for port in wide.graph.input:
        if _element_of(port.type) in HALF_TYPES:
            port.type.tensor_type.elem_type = number_of(FLOAT32)
            wide_feeds[port.name] = feeds[port.name].astype(FLOAT32)
    for constant in wide.graph.initializer:
        if helper.tensor_dtype_to_np_dtype(constant.data_type) in HALF_TYPES:
            constant.CopyFrom(
                numpy_helper.from_array(numpy_helper.to_array(constant).astype(FLOAT32), constant.name)
            )
    if wide == model:
        raise NoAnswerError("nothing to widen")
    outputs = ort.run(wide.SerializeToString(), wide_feeds)
    elements = map(_element_of, inferred)
    return [
        y.astype(element) if element in HALF_TYPES else y
        for y, element in zip(outputs, elements, strict=True)
    ]


def _element_of(declared: TypeProto) -> Type | None:
    number = declared.tensor_type.elem_type
    return helper.tensor_dtype_to_np_dtype(number) if number else None


def _conform(value: Value, inferred: TypeProto) -> Value:
    element = _element_of(inferred)
    if element is None:
        return value
    array = np.asarray(value)
    if array.dtype.kind == "U":
        array = array.astype(STRING)
    if array.dtype != element:
        raise NoAnswerError(f"gave {array.dtype} where inference has {element}")
    if inferred.tensor_type.HasField("shape"):
        sizes = [
            dim.dim_value if dim.HasField("dim_value") else None for dim in inferred.tensor_type.shape.dim
        ]
        if len(sizes) != array.ndim or any(
            a not in (None, b) for a, b in zip(sizes, array.shape, strict=True)
        ):
            raise NoAnswerError(f"gave the shape {list(array.shape)} where inference has {sizes}")
    return array
