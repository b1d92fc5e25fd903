"""ONNX Runtime's own training, as a program: it can't share a process with the newer onnxruntime."""

import argparse
import json
import logging
import os
import statistics
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np


def command(*arguments: object) -> tuple[list[str], dict[str, str]]:
    """The line and the environment that run this program."""
    path = os.pathsep.join([os.environ["TENON_ORT_TRAINING"], os.environ["PYTHONPATH"]])
    return [sys.executable, "-m", "trainpeers.ort_peer", *map(str, arguments)], {
        **os.environ,
        "PYTHONPATH": path,
    }


def call(*arguments: object) -> Any:
    line, environment = command(*arguments)
    # It logs every pass over the graph, whatever its level.
    result = subprocess.run(line, env=environment, capture_output=True, text=True, check=False)
    if result.returncode != 0:
        raise RuntimeError(result.stderr[-3000:])
    return json.loads(result.stdout)


def generate(options: argparse.Namespace) -> dict[str, Any]:
    import onnx
    from onnxruntime.training import artifacts

    logging.disable(logging.INFO)
    model = onnx.load(options.model)
    floats = [each.name for each in model.graph.initializer if each.data_type == onnx.TensorProto.FLOAT]
    frozen = [name for name in floats if "running_" in name or name in options.frozen]
    artifacts.generate_artifacts(
        model,
        requires_grad=[name for name in floats if name not in frozen],
        frozen_params=frozen,
        loss=artifacts.LossType.CrossEntropyLoss,
        optimizer=artifacts.OptimType[options.optimizer],
        artifact_directory=options.folder,
    )
    return {}


def train(options: argparse.Namespace) -> dict[str, Any]:
    import onnxruntime

    # Its Python wrapper would import PyTorch, whose memory is not ONNX Runtime's.
    sys.modules["onnxruntime.training"] = package = type(sys)("onnxruntime.training")
    package.__path__ = [str(Path(onnxruntime.__file__).parent / "training")]
    from onnxruntime.training.api import CheckpointState, LinearLRScheduler, Module, Optimizer

    folder = options.folder
    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads = options.threads
    state = CheckpointState.load_checkpoint(options.checkpoint or folder / "checkpoint")
    evaluation = folder / "eval_model.onnx" if options.evaluate else None
    module = Module(folder / "training_model.onnx", state, evaluation, session_options=settings)
    optimizer = Optimizer(folder / "optimizer_model.onnx", module)
    optimizer.set_learning_rate(options.lr)
    # Its Python binding swaps the warm-up and the total.
    scheduler = (
        LinearLRScheduler(optimizer, options.steps, options.warmup, options.lr) if options.warmup else None
    )
    arrays = [np.load(folder / f"{name}.npy") for name in module.input_names()]

    losses, seconds = [], []
    for step in range(options.first, options.steps):
        rows = np.arange(step * options.batch, (step + 1) * options.batch) % len(arrays[0])
        start = time.perf_counter()
        losses.append(float(module(*(each[rows] for each in arrays))))
        optimizer.step()
        module.lazy_reset_grad()
        seconds.append(time.perf_counter() - start)
        if scheduler:
            scheduler.step()
    if options.evaluate:
        losses.append(float(module.eval()(*(each[: options.batch] for each in arrays))))
    if options.save:
        for name, value in {"epoch": 3, "score": 0.5, "note": "naïve 模型 🙂"}.items():
            state.properties[name] = value
        CheckpointState.save_checkpoint(state, options.save, include_optimizer_state=True)
    return {"losses": losses, "step_ms": 1000 * statistics.median(seconds or [0])}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="has the artifacts, and a <name>.npy for each input")
    parser.add_argument("--model", help="generate the artifacts from this file, and don't train")
    parser.add_argument("--optimizer", default="AdamW")
    parser.add_argument("--frozen", action="append", default=[])
    parser.add_argument("--checkpoint")
    parser.add_argument("--save")
    parser.add_argument("--evaluate", action="store_true", help="add an eval step's loss to the others")
    parser.add_argument("--lr", type=float, default=1e-3)
    for name in ("first", "steps", "batch", "warmup", "threads"):
        parser.add_argument(f"--{name}", type=int, default=0)
    options = parser.parse_args()
    print(json.dumps(generate(options) if options.model else train(options)))


if __name__ == "__main__":
    main()
