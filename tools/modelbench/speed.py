"""The engines take turns on one workload, so that drift falls on all of them."""

import statistics
import time
from collections.abc import Callable, Mapping

import numpy as np

from modelbench.engines import Call, OpenVino, Session
from modelbench.workloads import Workload
from modelgen import catalog

ROUNDS, TURN_SECONDS = 11, 0.1
# ONNX Runtime's workers spin for some tens of milliseconds after a run.
REST_SECONDS = 0.1


def seconds_of(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def take_turns(calls: Mapping[str, Call], threads: int) -> dict[str, float]:
    """The median milliseconds of each."""
    times: dict[str, list[float]] = {name: [] for name in calls}
    for _ in range(ROUNDS):
        for name, call in calls.items():
            time.sleep(REST_SECONDS if threads > 1 else 0)
            # The first run brings back the weights and the working space that the others' turns displaced.
            call()
            end = time.perf_counter() + TURN_SECONDS
            while time.perf_counter() < end:
                times[name].append(seconds_of(call))
    return {name: 1000 * statistics.median(each) for name, each in times.items()}


def require_agreement(workload: Workload, calls: Mapping[str, Call]) -> None:
    """A coarse check that the engines do the same work. `make test-models` has the fine one."""
    want = calls["ORT"].first_floats()
    bound = 0.5 if workload.model in catalog.QUANTIZED_FROM else 2e-3
    for name, call in calls.items():
        got = call.first_floats()
        if want is not None and (got is None or np.abs(got - want).max() > bound * np.abs(want).max()):
            raise SystemExit(f"{workload.name}: {name} disagrees with ONNX Runtime")


def measure(workload: Workload, threads: int, with_openvino: bool) -> dict[str, float]:
    model = catalog.model_of(workload.model)
    engines: dict[str, Session | OpenVino] = {
        name: Session(name, model, threads) for name in ("Tenon", "ORT")
    }
    if with_openvino and workload.on_openvino:
        engines["OpenVINO"] = OpenVino(model, threads)
    calls = {name: engine.bind(workload.feeds()) for name, engine in engines.items()}
    require_agreement(workload, calls)
    times = take_turns(calls, threads)
    for engine in engines.values():
        engine.close()
    return times


def measure_bfloat16(workload: Workload) -> tuple[list[float], list[float]]:
    """Tenon's and OpenVINO's times, and their RMS distances from ONNX Runtime's fp32, over its RMS."""
    model, feeds = catalog.model_of(workload.model), workload.feeds()
    engines = (Session("ORT", model, 1), Session("Tenon", model, 1, "bf16"), OpenVino(model, 1, "bf16"))
    calls = [engine.bind(feeds) for engine in engines]
    exact, *rounded = (np.asarray(call.first_floats(), np.float64) for call in calls)
    errors = [float(np.linalg.norm(each - exact) / np.linalg.norm(exact)) for each in rounded]
    times = take_turns({"Tenon": calls[1], "OpenVINO": calls[2]}, 1)
    for engine in engines:
        engine.close()
    return list(times.values()), errors
