"""Writes each model whose recipe has changed to its folder in $TENON_EXPORTS."""

import argparse
import ast
import hashlib
import importlib
import shutil
import time
from pathlib import Path

import numpy as np

from modelgen import catalog

ROOT = Path(__file__).parents[2]


def fingerprint(name: str, module: str) -> str:
    """Covers the module's source but for the other models' own functions, and the tools' versions."""

    others = set(catalog.modules_by_model(full=True)) - {name}
    statements = ast.parse(Path(__file__).with_name(f"{module}.py").read_text()).body
    recipe = [ast.dump(each) for each in statements if getattr(each, "name", None) not in others]
    versions = [file.read_text() for file in sorted(ROOT.glob("requirements*.txt"))]
    return hashlib.sha256(repr([recipe, versions]).encode()).hexdigest()


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m modelgen", description=__doc__)
    parser.add_argument("--full", action="store_true", help="also the models that need PyTorch")
    parser.add_argument("names", nargs="*", help="only these")
    arguments = parser.parse_args()
    modules = catalog.modules_by_model(arguments.full or bool(arguments.names))
    for name in arguments.names or modules:
        folder, wanted = catalog.folder_of(name), fingerprint(name, modules[name])
        stamp = folder / "stamp"
        if stamp.exists():
            if stamp.read_text() == wanted:
                continue
            shutil.rmtree(folder)
        # Only a folder with a stamp is ever removed, so one that holds something else stops us here.
        folder.mkdir(parents=True)
        stamp.write_text("unfinished")
        start = time.monotonic()
        recipe = getattr(importlib.import_module(f"modelgen.{modules[name]}"), name)
        for index, feeds in enumerate(recipe(catalog.model_of(name))):
            np.savez(folder / f"feeds_{index}.npz", **feeds)
        stamp.write_text(wanted)
        print(f"{name}: {time.monotonic() - start:.0f} s", flush=True)


if __name__ == "__main__":
    main()
