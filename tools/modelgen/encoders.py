"""Text encoders from the Hugging Face hub, and one very large model."""

from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
import transformers
from onnxruntime.quantization import quantize_dynamic

from modelgen import sources
from modelgen.catalog import Feeds, feeds_of, model_of
from modelgen.exporters import export, pretrained

BERT_INPUTS = ("input_ids", "attention_mask", "token_type_ids")


def export_encoder(
    model: Path, kind: Any, repository: str, names: tuple[str, ...], *, dynamo: bool
) -> list[Feeds]:
    network = pretrained(kind, repository)
    pretrained(transformers.AutoTokenizer, repository).save_pretrained(model.parent)
    feeds = sources.token_batches(model.with_name("tokenizer.json"), names)
    axes = {name: {0: "batch", 1: "length"} for name in names}
    export(
        model,
        network,
        lambda *inputs: network(**dict(zip(names, inputs, strict=True)))[0],
        feeds[-1],
        ["output"],
        axes,
        dynamo=dynamo,
    )
    return feeds


def minilm_optimized_int8(model: Path) -> list[Feeds]:
    quantize_dynamic(
        model_of("minilm_optimized"), model, extra_options={"DefaultTensorType": onnx.TensorProto.FLOAT}
    )
    assert "QAttention" in {node.op_type for node in onnx.load(model).graph.node}
    return feeds_of("minilm")


def mpnet(model: Path) -> list[Feeds]:
    return export_encoder(
        model,
        transformers.AutoModel,
        "sentence-transformers/all-mpnet-base-v2",
        BERT_INPUTS[:2],
        dynamo=False,
    )


def cross_encoder(model: Path) -> list[Feeds]:
    return export_encoder(
        model,
        transformers.AutoModelForSequenceClassification,
        "cross-encoder/ms-marco-MiniLM-L6-v2",
        BERT_INPUTS,
        dynamo=True,
    )


def bert_ner(model: Path) -> list[Feeds]:
    return export_encoder(
        model, transformers.AutoModelForTokenClassification, "dslim/bert-base-NER", BERT_INPUTS, dynamo=False
    )


def over_2_gb(model: Path) -> list[Feeds]:
    """Nine seeded layers of 256 MiB each."""
    torch.manual_seed(0)
    width = 8192
    network = torch.nn.Sequential(
        *(
            step
            for _ in range(9)
            for step in (torch.nn.Linear(width, width), torch.nn.LayerNorm(width), torch.nn.GELU())
        )
    )
    x = np.linspace(-1, 1, 3 * width, dtype=np.float32).reshape(3, width)
    export(model, network, network, {"x": x}, ["y"], {"x": {0: "batch"}}, dynamo=True)
    with torch.no_grad():
        np.stack([x[0], network(torch.tensor(x[0])).numpy()]).astype(">f4").tofile(
            model.with_name("x_and_y.bin")
        )
    return [{"x": x[:1]}, {"x": x}]
