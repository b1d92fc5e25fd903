"""ONNX Runtime as an oracle. It runs in a child process, because some valid inputs crash it."""

import functools
import os
from collections.abc import Mapping
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool

from casegen.case import Value


def run(model: bytes, feeds: Mapping[str, Value]) -> list[Value]:
    """Runs the graph as it is written. Raises RuntimeError if ONNX Runtime refuses it or crashes."""
    try:
        return _child().submit(_run_here, model, feeds).result()
    except BrokenProcessPool as error:
        _child.cache_clear()
        raise RuntimeError("ONNX Runtime crashed") from error


@functools.cache
def _child() -> ProcessPoolExecutor:
    return ProcessPoolExecutor(1)


def _run_here(model: bytes, feeds: Mapping[str, Value]) -> list[Value]:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read once, when the library is imported
    import onnxruntime

    onnxruntime.set_default_logger_severity(4)
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    try:
        session = onnxruntime.InferenceSession(
            model, options, ["CPUExecutionProvider"], enable_fallback=False
        )
        return list(session.run(None, feeds))
    except Exception as error:
        raise RuntimeError(str(error)) from None  # its own exception types can't be pickled
