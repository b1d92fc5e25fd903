"""Networks with seeded weights, and data for them."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn

Arrays = dict[str, np.ndarray[Any, Any]]
CLASSES = 4


@dataclass
class Task:
    module: Any
    inputs: Arrays
    labels: np.ndarray[Any, Any]

    def batch(self, index: int, size: int) -> tuple[list[Any], Any]:
        rows = np.arange(index * size, (index + 1) * size) % len(self.labels)
        return [torch.from_numpy(each[rows]) for each in self.inputs.values()], torch.from_numpy(
            self.labels[rows]
        )

    def export(self, file: Path, *, dynamo: bool = False, **options: Any) -> None:
        if dynamo:
            options["dynamic_shapes"] = [{0: torch.export.Dim.DYNAMIC} for _ in self.inputs]
        else:
            options |= {
                "dynamic_axes": {name: {0: "batch"} for name in [*self.inputs, "logits"]},
                "opset_version": 14,
            }
        example = tuple(self.batch(0, 3)[0])
        names = {"input_names": list(self.inputs), "output_names": ["logits"]}
        torch.onnx.export(
            self.module, example, file, dynamo=dynamo, external_data=False, verbose=False, **names, **options
        )

    def save_data(self, folder: Path) -> list[str]:
        """Returns the arguments that give it to `tenon train`."""
        for name, array in {**self.inputs, "labels": self.labels}.items():
            np.save(folder / f"{name}.npy", array)
        return [
            f"--labels={folder}/labels.npy",
            *(f"--input={name}={folder}/{name}.npy" for name in self.inputs),
        ]


class Pooled(nn.Module):
    """A text model, the mean of its unmasked tokens, and a classifier."""

    def __init__(self, body: Any) -> None:
        super().__init__()
        self.body = body
        self.classifier = nn.Linear(body.config.hidden_size, CLASSES)

    def forward(self, input_ids: Any, attention_mask: Any) -> Any:
        tokens = self.body(input_ids=input_ids, attention_mask=attention_mask).last_hidden_state
        weights = attention_mask.unsqueeze(-1).float()
        return self.classifier((tokens * weights).sum(1) / weights.sum(1))


class Recurrent(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.lstm = nn.LSTM(6, 8, batch_first=True, bidirectional=True)
        self.gru = nn.GRU(16, 8, batch_first=True)
        self.classifier = nn.Linear(8, CLASSES)

    def forward(self, x: Any) -> Any:
        return self.classifier(self.gru(self.lstm(x)[0])[0][:, -1])


def numbers(module: Any, rows: int, *shape: int) -> Task:
    random = np.random.default_rng(0)
    return Task(
        module, {"x": random.standard_normal((rows, *shape), np.float32)}, random.integers(0, CLASSES, rows)
    )


def text(body: Any, rows: int, length: int) -> Task:
    random = np.random.default_rng(0)
    mask = (np.arange(length) < random.integers(length // 2, length + 1, (rows, 1))).astype(np.int64)
    # The padding token's own row gets no gradient in PyTorch, and a file doesn't say which that is.
    tokens = random.integers(5, body.config.vocab_size, (rows, length))
    return Task(
        Pooled(body), {"input_ids": tokens, "attention_mask": mask}, random.integers(0, CLASSES, rows)
    )


def mlp() -> Task:
    layers = [
        nn.Linear(20, 64),
        nn.ReLU(),
        nn.Linear(64, 32),
        nn.LayerNorm(32),
        nn.GELU(),
        nn.Linear(32, CLASSES),
    ]
    return numbers(nn.Sequential(*layers), 48, 20)


def cnn() -> Task:
    first = [
        nn.Conv2d(3, 32, 3, padding=1),
        nn.BatchNorm2d(32),
        nn.SiLU(),
        nn.Conv2d(32, 32, 3, padding=1),
        nn.Tanh(),
        nn.AvgPool2d(2),
    ]
    second = [
        nn.Conv2d(32, 32, 3, 2, 1, groups=32),
        nn.GroupNorm(4, 32),
        nn.ReLU(),
        nn.MaxPool2d(2),
        nn.Flatten(),
        nn.Linear(128, CLASSES),
    ]
    return numbers(nn.Sequential(*first, *second), 48, 3, 16, 16)


def minilm() -> Task:
    from transformers import AutoModel

    return text(
        AutoModel.from_pretrained("sentence-transformers/all-MiniLM-L6-v2", add_pooling_layer=False), 64, 64
    )


def small_text_model(kind: str) -> Task:
    from transformers import AutoConfig, AutoModel

    sizes = {
        "hidden_size": 32,
        "num_hidden_layers": 2,
        "num_attention_heads": 4,
        "intermediate_size": 48,
        "vocab_size": 90,
    }
    config = AutoConfig.for_model(
        kind, **sizes, num_key_value_heads=2, use_cache=False, bos_token_id=1, eos_token_id=2
    )
    return text(AutoModel.from_config(config), 48, 12)


def vision(name: str, side: int, rows: int = 48, **options: Any) -> Task:
    import timm

    return numbers(timm.create_model(name, num_classes=CLASSES, **options), rows, 3, side, side)


def resnet18() -> Task:
    """Each normalization is folded into its convolution, as in an export, so all engines train alike."""
    import torchvision
    from torch.fx.experimental.optimization import fuse

    module = fuse(torchvision.models.resnet18(num_classes=CLASSES).eval())
    return numbers(module.requires_grad_(), 16, 3, 224, 224)


TASKS: dict[str, Callable[[], Task]] = {
    "mlp": mlp,
    "cnn": cnn,
    "recurrent": lambda: numbers(Recurrent(), 48, 7, 6),
    "minilm": minilm,
    "gpt2": lambda: small_text_model("gpt2"),
    "llama": lambda: small_text_model("llama"),
    "vit": lambda: vision("vit_tiny_patch16_224", 32, img_size=32, depth=2),
    "convnext": lambda: vision("convnext_atto", 32, depths=(1, 1, 1, 1), ls_init_value=0.5),
    "resnet18": resnet18,
}


def make(name: str) -> Task:
    torch.manual_seed(0)
    task = TASKS[name]()
    task.module.eval()
    return task
