"""Checkpoints go both ways between Tenon and ONNX Runtime's last training release."""

from pathlib import Path

import numpy as np
import pytest

from trainpeers import ort_peer, tasks

pytestmark = pytest.mark.filterwarnings("ignore")


@pytest.fixture
def train(tenon):
    task = tasks.make("mlp")
    task.export(Path("model.onnx"))
    data = task.save_data(Path())
    return lambda *more: tenon.json(
        "train", "model.onnx", *data, "--batch=8", "--no-shuffle", "--weight-decay=0", *more
    )["losses"]


def on_ort(*arguments):
    return ort_peer.call(".", "--batch=8", *arguments)["losses"]


# The two add different epsilons to AdamW's root, so its losses drift further apart.
@pytest.mark.parametrize(("optimizer", "rate", "tolerance"), [("SGD", 0.1, 1e-5), ("AdamW", 1e-3, 1e-3)])
def test_training_passes_to_and_fro_as_if_unbroken(tenon, train, optimizer, rate, tolerance):
    ort_peer.call(".", "--model=model.onnx", f"--optimizer={optimizer}")
    settings = [f"--optimizer={optimizer.lower()}", f"--lr={rate}", "--resume", "--checkpoint=state 模型 🙂"]
    unbroken = on_ort(f"--lr={rate}", "--steps=24")

    losses = on_ort(f"--lr={rate}", "--steps=6", "--save=state 模型 🙂")
    losses += train(*settings, "--steps=12")
    losses += on_ort(
        f"--lr={rate}", "--first=12", "--steps=18", "--checkpoint=state 模型 🙂", "--save=state 模型 🙂"
    )
    found = tenon.json("inspect", "state 模型 🙂")
    assert (found["step"], found["properties"]["tenon.steps"], found["properties"]["note"]) == (
        18,
        12,
        "naïve 模型 🙂",
    )
    losses += train(*settings, "--steps=24")
    np.testing.assert_allclose(losses, unbroken, atol=tolerance)
