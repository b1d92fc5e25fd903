"""Writes tests/training/fixtures/<name>: ONNX Runtime's artifacts for a small network, and its results."""

import shutil
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn

from trainpeers import ort_peer, tasks

KEPT = (
    "model.onnx",
    "training_model.onnx",
    "eval_model.onnx",
    "optimizer_model.onnx",
    "checkpoint",
    "trained",
)


class Mixed(nn.Module):
    """Has the operators that ONNX Runtime replaces with private ones."""

    def __init__(self) -> None:
        super().__init__()
        self.features = nn.Sequential(nn.Conv1d(1, 2, 3), nn.BatchNorm1d(2), nn.GELU())
        self.lstm = nn.LSTM(2, 2)
        self.gru = nn.GRU(2, 2)

    def forward(self, x: Any) -> Any:
        steps = self.features(x.unsqueeze(1)).permute(2, 0, 1)
        return torch.cat([self.lstm(steps)[0][-1], self.gru(steps)[0][-1]], 1)


def write(target: Path, module: Any, settings: list[str], **export: Any) -> None:
    task = tasks.Task(
        module, {"x": np.sin(np.arange(48.0)).astype(np.float32).reshape(8, 6)}, np.arange(8) % tasks.CLASSES
    )
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        task.export(folder / "model.onnx", **export)
        task.save_data(folder)
        ort_peer.call(folder, f"--model={folder}/model.onnx", *settings)
        found = ort_peer.call(
            folder, "--steps=10", "--warmup=3", "--batch=8", "--lr=0.1", f"--save={folder}/trained", *settings
        )
        target.mkdir(parents=True, exist_ok=True)
        for name in KEPT:
            shutil.copy(folder / name, target)
    (target / "losses.txt").write_text("".join(f"{loss:.8g}\n" for loss in found["losses"]))


def main(root: Path) -> None:
    torch.manual_seed(0)
    write(
        root / "adamw",
        nn.Sequential(nn.Linear(6, 8), nn.Tanh(), nn.Linear(8, tasks.CLASSES)),
        ["--frozen=0.bias", "--evaluate"],
    )
    # ONNX Runtime can't load the eval model that it makes from this one.
    write(root / "sgd", Mixed(), ["--optimizer=SGD"], training=torch.onnx.TrainingMode.TRAINING)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
