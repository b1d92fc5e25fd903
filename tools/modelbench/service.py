"""What a service sees: many callers, loading, memory and idleness. Each figure needs a process of its own."""

import json
import statistics
import sys
import threading
import time
from pathlib import Path

import numpy as np

from modelbench.engines import Session, interface
from modelbench.speed import seconds_of
from modelbench.workloads import tokens
from modelgen import catalog

THREADS, CALLERS, SECONDS = 2, 8, 5


def mebibytes(field: str) -> float:
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(field)) / 1024


def many_callers(engine: str) -> dict[str, float]:
    session = Session(engine, catalog.model_of("minilm"), THREADS)
    calls = [session.bind(tokens(1, length)) for length in (8, 12, 16, 24, 32, 48, 64, 128)]
    times: list[float] = []
    start = time.perf_counter()

    def serve(seed: int) -> None:
        random = np.random.default_rng(seed)
        while time.perf_counter() < start + SECONDS:
            times.extend(seconds_of(calls[index]) for index in random.permutation(len(calls)))

    callers = [threading.Thread(target=serve, args=[seed]) for seed in range(CALLERS)]
    for caller in callers:
        caller.start()
    for caller in callers:
        caller.join()
    return {
        "8 callers: ms for 100 requests": 100_000 * (time.perf_counter() - start) / len(times),
        "8 callers: p99, ms": 1000 * statistics.quantiles(times, n=100)[-1],
    }


def first_result(engine: str, name: str, model: str) -> dict[str, float]:
    interface(engine)
    feeds = catalog.feeds_of(model)[0]
    seconds = seconds_of(lambda: Session(engine, catalog.model_of(model), THREADS).bind(feeds)())
    return {f"Load to first result: {name}, ms": 1000 * seconds}


def memory(engine: str) -> dict[str, float]:
    large, small = tokens(32, 512), tokens(1, 16)
    before = mebibytes("VmRSS")
    session = Session(engine, catalog.model_of("minilm"), THREADS)
    loaded = mebibytes("VmRSS") - before
    session.bind(large)()
    peak = mebibytes("VmHWM") - before
    request = session.bind(small)
    for _ in range(50):
        request()
    time.sleep(2)
    rested = mebibytes("VmRSS") - before
    start = time.process_time()
    for _ in range(20):
        time.sleep(0.1 - seconds_of(request))
    return {
        "Resident after load, MiB": loaded,
        "Peak for a 32x512 batch, MiB": peak,
        "Resident after 50 small runs and 2 s more, MiB": rested,
        "CPU time for each of 10 requests a second, ms": 1000 * (time.process_time() - start) / 20,
    }


PROBES = {
    "callers": many_callers,
    "load minilm": lambda engine: first_result(engine, "MiniLM", "minilm"),
    "load resnet50": lambda engine: first_result(engine, "ResNet-50", "resnet50"),
    "memory": memory,
}

if __name__ == "__main__":
    print(json.dumps(PROBES[sys.argv[1]](sys.argv[2])))
