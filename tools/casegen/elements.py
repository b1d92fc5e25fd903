"""ONNX's element types as NumPy dtypes."""

from typing import Any, TypeAlias

import ml_dtypes
import numpy as np
from numpy.typing import NDArray
from onnx import TensorProto, helper

Array: TypeAlias = NDArray[Any]
Type: TypeAlias = np.dtype[Any]


def named(name: str) -> Type:
    """The type with this name in ONNX, such as "float" or "uint4"."""
    return helper.tensor_dtype_to_np_dtype(TensorProto.DataType.Value(name.upper()))


def number_of(element: Type) -> int:
    """The type as attributes such as Cast's `to` give it."""
    return helper.np_dtype_to_tensor_dtype(element)


FLOAT16, BFLOAT16, FLOAT32, FLOAT64 = map(named, ("float16", "bfloat16", "float", "double"))
INT8, INT16, INT32, INT64 = map(named, ("int8", "int16", "int32", "int64"))
UINT8, UINT16, UINT32, UINT64 = map(named, ("uint8", "uint16", "uint32", "uint64"))
BOOL, STRING = map(named, ("bool", "string"))

FLOATS = (FLOAT32, FLOAT64, FLOAT16, BFLOAT16)
INTEGERS = (INT8, INT16, INT32, INT64, UINT8, UINT16, UINT32, UINT64)


def is_float(element: Type) -> bool:
    return "float" in element.name


def is_integer(element: Type) -> bool:
    return "int" in element.name


def limits(element: Type) -> tuple[float, float]:
    """The lowest and highest finite values of a numeric or boolean type."""
    if element == BOOL:
        return 0, 1
    if is_integer(element):
        return ml_dtypes.iinfo(element).min, ml_dtypes.iinfo(element).max
    return float(ml_dtypes.finfo(element).min), float(ml_dtypes.finfo(element).max)
