"""all-MiniLM-L6-v2 on padded batches, against ONNX Runtime."""

import os
from pathlib import Path

import numpy as np
import onnx

from casegen import ort
from casegen.case import Checks, write_data_set

VOCABULARY_SIZE = 30522
# The number of tokens in each row of a batch. Rows are padded to the longest.
BATCHES = ((1,), (16,), (7, 3, 5), (33, 18))


def model_file() -> Path:
    if "TENON_MINILM" not in os.environ:
        raise SystemExit("TENON_MINILM is not set: run `. scripts/env.sh` first")
    return Path(os.environ["TENON_MINILM"], "onnx/model.onnx").resolve()


def generate(folder: Path, seed: int) -> str:
    content = model_file().read_bytes()
    graph = onnx.load_from_string(content).graph
    random = np.random.default_rng(seed)
    for index, lengths in enumerate(BATCHES):
        mask = (np.arange(max(lengths)) < np.array(lengths)[:, None]).astype(np.int64)
        feeds = {
            "input_ids": random.integers(1, VOCABULARY_SIZE, mask.shape) * mask,
            "attention_mask": mask,
            "token_type_ids": random.integers(0, 2, mask.shape) * mask,
        }
        write_data_set(
            folder, index, graph, [feeds[port.name] for port in graph.input], ort.run(content, feeds)
        )
    (folder / "model.onnx").symlink_to(model_file())
    fused = ["Linear", "FusedAttention", "LayerNormalization"]
    Checks(
        atol=1e-4, steps_with=fused, steps_without=["MatMul", "Softmax", "Erf", "ReduceMean", "Concat"]
    ).write(folder)
    return f"1 case with {len(BATCHES)} batches"
