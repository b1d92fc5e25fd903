"""Image models from the Hugging Face hub, on scikit-learn's two sample photographs."""

from pathlib import Path
from typing import Any

import numpy as np
import timm
import torch
import torchvision
import transformers
from numpy.typing import NDArray
from onnxruntime import quantization
from PIL import Image
from sklearn.datasets import load_sample_images

from modelgen.catalog import Feeds, model_of
from modelgen.exporters import export, pretrained
from modelgen.sources import REVISIONS

DETR = "facebook/detr-resnet-50"
ANY_SIZE = {"pixels": {0: "batch", 2: "height", 3: "width"}}


def photographs(height: int, width: int) -> NDArray[np.float32]:
    images = np.stack(
        [Image.fromarray(image).resize((width, height)) for image in load_sample_images().images]
    )
    normalized = (images / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    return np.ascontiguousarray(normalized.transpose(0, 3, 1, 2), np.float32)


def several_sizes() -> list[Feeds]:
    return [{"pixels": photographs(224, 224)[:1]}, {"pixels": photographs(161, 275)}]


def export_timm(model: Path, repository: str, *, dynamo: bool) -> list[Feeds]:
    network = timm.create_model(f"hf-hub:{repository}@{REVISIONS[repository]}", pretrained=True)
    export(model, network, network, several_sizes()[1], ["logits"], ANY_SIZE, dynamo=dynamo)
    return several_sizes()


def quantize_resnet18(model: Path, form: Any) -> list[Feeds]:
    class Samples(quantization.CalibrationDataReader):
        batches = iter(several_sizes())

        def get_next(self) -> Feeds | None:
            return next(self.batches, None)

    quantization.quantize_static(
        model_of("resnet18"),
        model,
        Samples(),
        form,
        per_channel=True,
        activation_type=quantization.QuantType.QUInt8,
    )
    return several_sizes()


def resnet50(model: Path) -> list[Feeds]:
    network = pretrained(transformers.ResNetForImageClassification, "microsoft/resnet-50")
    export(model, network, lambda x: network(x).logits, several_sizes()[1], ["logits"], ANY_SIZE, dynamo=True)
    model.with_name("labels.txt").write_text(
        "\n".join(network.config.id2label[index] for index in range(1000))
    )
    Image.fromarray(load_sample_images().images[1]).save(model.with_name("flower.png"))
    return several_sizes()


def mobilenet(model: Path) -> list[Feeds]:
    return export_timm(model, "timm/mobilenetv3_small_100.lamb_in1k", dynamo=True)


def mobilenet_v2(model: Path) -> list[Feeds]:
    """With seeded weights, and statistics that fit them."""
    torch.manual_seed(0)
    network = torchvision.models.mobilenet_v2()
    with torch.no_grad():
        for _ in range(40):
            network(torch.tensor(photographs(96, 96)))
    export(model, network, network, several_sizes()[1], ["logits"], ANY_SIZE, dynamo=False)
    return several_sizes()


def resnet18(model: Path) -> list[Feeds]:
    return export_timm(model, "timm/resnet18.a1_in1k", dynamo=False)


def resnet18_qdq(model: Path) -> list[Feeds]:
    return quantize_resnet18(model, quantization.QuantFormat.QDQ)


def resnet18_qlinear(model: Path) -> list[Feeds]:
    return quantize_resnet18(model, quantization.QuantFormat.QOperator)


def vit(model: Path) -> list[Feeds]:
    network = pretrained(transformers.ViTForImageClassification, "google/vit-base-patch16-224")
    pixels = photographs(224, 224)
    export(
        model,
        network,
        lambda x: network(x).logits,
        {"pixels": pixels},
        ["logits"],
        {"pixels": {0: "batch"}},
        dynamo=True,
    )
    return [{"pixels": pixels[:1]}, {"pixels": pixels}]


def detr(model: Path) -> list[Feeds]:
    network = pretrained(transformers.DetrForObjectDetection, DETR)
    export(
        model,
        network,
        lambda x: network(x)[:2],
        several_sizes()[1],
        ["logits", "boxes"],
        ANY_SIZE,
        dynamo=False,
    )
    return several_sizes()


def detector(model: Path) -> list[Feeds]:
    """DETR with its resizing and the suppression of overlapping boxes inside the graph."""
    network = pretrained(transformers.DetrForObjectDetection, DETR)

    def detect(pixels: Any) -> tuple[Any, ...]:
        logits, centred = network(torch.nn.functional.interpolate(pixels, (320, 480), mode="bilinear"))[:2]
        scores, labels = logits[0].softmax(-1)[:, :-1].max(-1)
        boxes = torchvision.ops.box_convert(centred[0], "cxcywh", "xyxy")
        kept = torchvision.ops.nms(boxes, scores, 0.3)[:10]
        return boxes[kept], scores[kept], labels[kept]

    feeds: list[Feeds] = [{"pixels": photographs(427, 640)[:1]}, {"pixels": photographs(200, 333)[1:]}]
    export(
        model,
        network,
        detect,
        feeds[0],
        ["boxes", "scores", "labels"],
        {"pixels": {2: "height", 3: "width"}},
        dynamo=False,
    )
    return feeds
