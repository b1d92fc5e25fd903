"""Checks that each folder includes only the layers beneath it, and that SIMD stays in src/kernels."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

from includes import ROOT, included_names, project_headers, reachable_from

# A folder may include itself and the rows before its own.
LAYERS = (
    ["include/tenon"],
    ["src/base"],
    ["src/driver"],
    ["src/memory"],
    ["src/tensor"],
    ["src/kernels"],
    ["src/graph"],
    ["src/ops"],
    ["src/formats"],
    ["src/passes"],
    ["src/offload"],
    ["src/runtime"],
    ["src/training"],
    ["src/api", "src/jni", "src/ort", "src/cli"],
    ["src/cuda"],
)
RANKS = {folder: rank for rank, row in enumerate(LAYERS) for folder in row}
SIMD_HEADER = re.compile(r"hwy/.*|\w*intrin\.h|arm_\w+\.h")


def violations(root: Path) -> Iterator[str]:
    def folder_of(file: Path) -> str:
        return "/".join(file.relative_to(root).parts[:2])

    files = (file for top in ("include", "src") for file in (root / top).rglob("*"))
    for file in sorted(file for file in files if file.suffix in (".h", ".cpp", ".cu")):
        name, folder = file.relative_to(root), folder_of(file)
        if folder not in RANKS:
            yield f"{name}: {folder} is not in the table of layers"
            continue
        for header in project_headers(file, root):
            other = folder_of(header)
            if other != folder and RANKS.get(other, len(LAYERS)) >= RANKS[folder]:
                yield f"{name}: {folder} may not include {header.relative_to(root)}"
        if folder != "src/kernels":
            reached = {each for source in reachable_from(file, root) for each in included_names(source)}
            for simd in sorted(filter(SIMD_HEADER.fullmatch, reached)):
                yield f"{name}: includes {simd}, which only src/kernels may"


if __name__ == "__main__":
    sys.exit("\n".join(violations(ROOT)) or None)
