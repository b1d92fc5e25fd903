"""Real architectures with seeded weights, so that nothing is downloaded."""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
import torchvision
import transformers

from modelgen.catalog import Feeds
from modelgen.decoders import cache_names, cache_of, export_decoder
from modelgen.exporters import export


@dataclass(frozen=True)
class Network:
    module: Any
    forward: Callable[..., Any]
    """From the inputs in order to the first output."""
    feeds: Callable[[int], Feeds]
    """For a batch of this size."""
    export: Callable[[Path], None]


def minilm() -> Network:
    config = transformers.BertConfig(
        hidden_size=384, num_hidden_layers=6, num_attention_heads=12, intermediate_size=1536
    )
    module = transformers.BertModel(config, add_pooling_layer=False).eval()

    def feeds(batch: int) -> Feeds:
        mask = np.ones([batch, 128], np.int64)
        mask[-1, -9:] = 0
        return {
            "input_ids": np.random.default_rng(0).integers(0, 30522, [batch, 128]),
            "attention_mask": mask,
        }

    def forward(ids: Any, mask: Any) -> Any:
        return module(ids, mask)[0]

    def write(model: Path) -> None:
        module.set_attn_implementation("eager")
        axes = {name: {0: "batch", 1: "length"} for name in feeds(2)}
        export(model, module, forward, feeds(2), ["y"], axes, dynamo=False)

    return Network(module, forward, feeds, write)


def resnet50() -> Network:
    module = torchvision.models.resnet50()
    # Statistics that fit the weights keep the activations near 1, as training does.
    for layer in module.modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.momentum = None
    for name, parameter in module.named_parameters():
        if name.endswith("bn3.weight"):
            parameter.data.fill_(0.2)
    with torch.no_grad():
        module(torch.randn(4, 3, 224, 224))
    module.eval()

    def feeds(batch: int) -> Feeds:
        return {"pixels": np.random.default_rng(0).standard_normal([batch, 3, 224, 224], np.float32)}

    def write(model: Path) -> None:
        export(model, module, module, feeds(2), ["y"], {"pixels": {0: "batch"}}, dynamo=False)

    return Network(module, module, feeds, write)


def distilgpt2() -> Network:
    module = transformers.GPT2LMHeadModel(transformers.GPT2Config(n_layer=6)).eval()

    def step(ids: Any, mask: Any, cache: Any) -> Any:
        return module(ids, attention_mask=mask, past_key_values=cache).logits

    def feeds(batch: int) -> Feeds:
        random = np.random.default_rng(0)
        return {
            "input_ids": random.integers(0, 50257, [batch, 3]),
            "attention_mask": np.ones([batch, 23], np.int64),
        } | {
            name: random.standard_normal([batch, 12, 20, 64], np.float32)
            for name in cache_names("past_key_values", 6)
        }

    def write(model: Path) -> None:
        mask = {"attention_mask": np.ones([2, 8], np.int64)}
        export_decoder(model, module, step, mask, (6, 12, 64), dynamo=True)

    return Network(module, lambda ids, mask, *past: step(ids, mask, cache_of(past)), feeds, write)


NETWORKS = {"MiniLM": minilm, "ResNet-50": resnet50, "distilgpt2": distilgpt2}


def build(name: str) -> Network:
    torch.manual_seed(0)
    return NETWORKS[name]()


if __name__ == "__main__":
    build(sys.argv[1]).export(Path(sys.argv[2]))
