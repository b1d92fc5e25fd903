"""Twenty steps beside PyTorch, from the files of both its exporters."""

import math
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
import torch
from onnx import numpy_helper

from trainpeers import tasks

pytestmark = pytest.mark.filterwarnings("ignore")

STEPS = 20
BATCH = 8
LOSS_TOLERANCE = 1e-4
# Of the distance that the weights have moved.
WEIGHT_TOLERANCE = 1e-3

ADAMW = (["--lr=1e-3", "--schedule=cosine", "--warmup=4"], lambda weights: torch.optim.AdamW(weights, 1e-3))
FINE_TUNING = (
    ["--lr=5e-5", "--schedule=linear", "--warmup=4", "--clip=1"],
    lambda weights: torch.optim.AdamW(weights, 5e-5),
)
SGD = (
    ["--optimizer=sgd", "--lr=0.01", "--momentum=0.9", "--weight-decay=0.01", "--clip=1", "--accumulate=2"],
    lambda weights: torch.optim.SGD(weights, 0.01, momentum=0.9, weight_decay=0.01),
)
RUNS = [("mlp", ADAMW), ("mlp", SGD), ("cnn", ADAMW), ("cnn", SGD), ("minilm", FINE_TUNING)]
RUNS += [(name, SGD) for name in ("recurrent", "gpt2", "llama", "vit", "convnext")]


def factor(flags, step):
    if "--warmup=4" not in flags:
        return 1
    done = (step - 4) / (STEPS - 4)
    return (
        step / 4
        if step < 4
        else 1 - done
        if "--schedule=linear" in flags
        else (1 + math.cos(math.pi * done)) / 2
    )


def train_in_pytorch(task, flags, make_optimizer):
    optimizer = make_optimizer(task.module.parameters())
    schedule = torch.optim.lr_scheduler.LambdaLR(optimizer, lambda step: factor(flags, step))
    parts = 2 if "--accumulate=2" in flags else 1
    losses = []
    for step in range(STEPS):
        batches = [task.batch(step * parts + part, BATCH) for part in range(parts)]
        loss = (
            sum(torch.nn.functional.cross_entropy(task.module(*x), labels) for x, labels in batches) / parts
        )
        loss.backward()
        if "--clip=1" in flags:
            torch.nn.utils.clip_grad_norm_(task.module.parameters(), 1)
        optimizer.step()
        schedule.step()
        optimizer.zero_grad()
        losses.append(loss.item())
    return losses


def weights_of(file):
    stored = onnx.load(file).graph.initializer
    return {
        each.name: numpy_helper.to_array(each).astype(np.float64) for each in stored if each.data_type == 1
    }


@pytest.mark.parametrize("dynamo", [False, True], ids=["torchscript", "dynamo"])
@pytest.mark.parametrize(
    ("name", "settings"), RUNS, ids=[f"{name}-{'sgd' if each is SGD else 'adamw'}" for name, each in RUNS]
)
def test_twenty_steps_match(tenon, name, settings, dynamo):
    task = tasks.make(name)
    # Exporters merge equal weights, drop zero biases and fold normalizations, which changes what is trained.
    with torch.no_grad():
        for weight in task.module.parameters() if name != "minilm" else ():
            weight += 0.01 * torch.randn_like(weight)
    options = {} if name != "cnn" else {"optimize": False} if dynamo else {"do_constant_folding": False}
    task.export(Path("before.onnx"), dynamo=dynamo, **options)
    run = [*task.save_data(Path()), f"--steps={STEPS}", f"--batch={BATCH}", "--no-shuffle", *settings[0]]
    report = tenon.json("train", "before.onnx", *run, "--export=tenon.onnx")

    expected = train_in_pytorch(task, *settings)
    task.export(Path("pytorch.onnx"), dynamo=dynamo, **options)
    before, ours, theirs = map(weights_of, ("before.onnx", "tenon.onnx", "pytorch.onnx"))
    moved = math.hypot(*(np.linalg.norm(theirs[key] - before[key]) for key in ours))
    apart = math.hypot(*(np.linalg.norm(theirs[key] - ours[key]) for key in ours))
    loss_error = np.abs(np.subtract(report["losses"], expected)).max()
    print(f"\n{name}: losses within {loss_error:.1e}, weights within {apart / moved:.1e} of their movement")
    assert loss_error <= LOSS_TOLERANCE
    assert apart <= WEIGHT_TOLERANCE * moved

    onnx.checker.check_model("tenon.onnx")
    (on_ort,) = onnxruntime.InferenceSession("tenon.onnx").run(None, task.inputs)
    tenon.text("run", "tenon.onnx", *(f"--input={key}={key}.npy" for key in task.inputs), "-o", "out")
    np.testing.assert_allclose(np.load("out/logits.npy"), on_ort, atol=1e-4)
    np.testing.assert_allclose(task.module(*task.batch(0, len(on_ort))[0]).detach(), on_ort, atol=1e-3)


def test_running_statistics_follow_a_file_in_training_mode(tenon):
    task = tasks.make("cnn")
    task.module.train()
    task.export(Path("before.onnx"), training=torch.onnx.TrainingMode.TRAINING, do_constant_folding=False)
    norm, count = task.module[1], BATCH * 16 * 16
    start = norm.running_var * 0.9 ** (2 * STEPS)
    run = [*task.save_data(Path()), f"--steps={STEPS}", f"--batch={BATCH}", "--no-shuffle", *SGD[0]]
    report = tenon.json("train", "before.onnx", *run, "--export=tenon.onnx")
    np.testing.assert_allclose(report["losses"], train_in_pytorch(task, *SGD), atol=LOSS_TOLERANCE)
    (on_ort,) = onnxruntime.InferenceSession("tenon.onnx").run(None, task.inputs)
    # ONNX tracks the biased variance, and PyTorch the unbiased one.
    norm.running_var = (norm.running_var - start) * (count - 1) / count + start
    for name in ("running_mean", "running_var"):
        np.testing.assert_allclose(weights_of("tenon.onnx")[f"1.{name}"], getattr(norm, name), atol=1e-5)
    np.testing.assert_allclose(task.module.eval()(*task.batch(0, len(on_ort))[0]).detach(), on_ort, atol=1e-3)
