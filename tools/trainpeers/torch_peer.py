"""PyTorch's side of the benchmark, as a program, so that its memory can be measured."""

import json
import statistics
import sys
import time

import torch

from trainpeers import tasks


def main(name: str, batch: int, steps: int, threads: int, rate: float) -> None:
    torch.set_num_threads(threads)
    task = tasks.make(name)
    # Its fastest settings that need no compiler.
    if name == "resnet18":
        task.module.to(memory_format=torch.channels_last)
    optimizer = torch.optim.AdamW(task.module.parameters(), rate, eps=1e-6, weight_decay=0, fused=True)
    losses, seconds = [], []
    for step in range(steps):
        inputs, labels = task.batch(step, batch)
        start = time.perf_counter()
        loss = torch.nn.functional.cross_entropy(task.module(*inputs), labels)
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        seconds.append(time.perf_counter() - start)
        losses.append(loss.item())
    print(json.dumps({"losses": losses, "step_ms": 1000 * statistics.median(seconds or [0])}))


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]), int(sys.argv[3]), int(sys.argv[4]), float(sys.argv[5]))
