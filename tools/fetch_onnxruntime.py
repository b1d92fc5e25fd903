"""Unpacks conda-forge's build of ONNX Runtime, whose headers the drop-in library is tested against."""

import asyncio
import sys
from pathlib import Path

import rattler

PACKAGE = "onnxruntime-cpp ==1.24.2 *_cpu"


async def fetch(folder: Path) -> None:
    (records,) = await rattler.Gateway().query(["conda-forge"], ["linux-64"], [PACKAGE], recursive=False)
    await rattler.install(records[:1], folder, show_progress=False)


if __name__ == "__main__":
    asyncio.run(fetch(Path(sys.argv[1])))
