"""PyTorch's two exporters, for a function of named tensors."""

import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import torch

from modelgen.catalog import Feeds
from modelgen.sources import REVISIONS


def pretrained(kind: Any, repository: str, **options: Any) -> Any:
    return kind.from_pretrained(repository, revision=REVISIONS[repository], **options)


class Wrapper(torch.nn.Module):
    def __init__(self, network: Any, function: Callable[..., Any]) -> None:
        super().__init__()
        self.network, self.function = network, function

    def forward(self, *inputs: Any) -> Any:
        return self.function(*inputs)


def export(
    model: Path,
    network: Any,
    function: Callable[..., Any],
    example: Feeds,
    outputs: Sequence[str],
    axes: Mapping[str, Mapping[int, str]],
    *,
    dynamo: bool,
) -> None:
    """`axes` names the sizes of each input that may vary."""
    varying = [dict(axes.get(name, {})) for name in example]
    options = (
        {
            "dynamic_shapes": (tuple(dict.fromkeys(each, torch.export.Dim.DYNAMIC) for each in varying),),
            "verbose": False,
        }
        if dynamo
        else {"dynamic_axes": dict(zip(example, varying, strict=True)), "opset_version": 17}
    )
    inputs = tuple(torch.tensor(array) for array in example.values())
    with torch.no_grad():
        torch.onnx.export(
            Wrapper(network, function).eval(),
            inputs,
            os.fspath(model),
            input_names=list(example),
            output_names=list(outputs),
            dynamo=dynamo,
            **options,
        )
