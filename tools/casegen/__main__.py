"""Writes each set of cases whose sources or settings have changed since it was last written."""

import argparse
import hashlib
import re
import shutil
import warnings
from importlib import metadata
from pathlib import Path

from casegen import family, minilm, standard

PACKAGE = Path(__file__).parent
FAMILIES = sorted(file.stem for file in PACKAGE.glob("families/[!_]*.py"))
SETS = ["standard", "minilm", *FAMILIES]
STAMP = "stamp"


def family_sources(name: str) -> set[Path]:
    """The family's module, if it is one, and those of other families that it imports."""
    files = set(PACKAGE.glob(f"families/{name}.py"))
    imported = [
        other for file in files for other in re.findall(r"casegen\.families\.(\w+)", file.read_text())
    ]
    return files.union(*map(family_sources, imported))


def fingerprint(name: str, seed: int, scale: float) -> str:
    settings: list[object] = [
        metadata.version(each) for each in ("onnx", "onnxruntime", "numpy", "ml_dtypes")
    ]
    if name == "standard":
        sources = [PACKAGE / "standard.py", PACKAGE / "case.py"]
    else:
        sources = [*PACKAGE.glob("*.py"), *family_sources(name)]
        settings += [seed, minilm.model_file() if name == "minilm" else scale]
    contents = [file.read_bytes() for file in sorted(sources)]
    return hashlib.sha256(repr([settings, contents]).encode()).hexdigest()


def generate(name: str, folder: Path, seed: int, scale: float) -> str:
    if name == "standard":
        return standard.generate(folder)
    if name == "minilm":
        return minilm.generate(folder, seed)
    return family.generate(name, folder, seed, scale)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m casegen", description=__doc__)
    parser.add_argument(
        "--out", type=Path, default=PACKAGE.parents[1] / "build/cases", help="default: build/cases"
    )
    parser.add_argument("--only", nargs="+", choices=SETS, default=SETS, metavar="SET", help=", ".join(SETS))
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--scale", type=float, default=1, help="multiplies the number of draws")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", RuntimeWarning)  # cases overflow and divide by zero on purpose

    for stamp in arguments.out.glob(f"*/{STAMP}"):
        if stamp.parent.name not in SETS:
            shutil.rmtree(stamp.parent)
    for name in arguments.only:
        folder: Path = arguments.out / name
        stamp, wanted = folder / STAMP, fingerprint(name, arguments.seed, arguments.scale)
        if stamp.exists():
            if stamp.read_text() == wanted:
                continue
            shutil.rmtree(folder)
        # Only a folder with a stamp is ever removed, so one that holds something else stops us here.
        folder.mkdir(parents=True)
        stamp.write_text("unfinished")
        print(f"{name}: {generate(name, folder, arguments.seed, arguments.scale)}", flush=True)
        stamp.write_text(wanted)


if __name__ == "__main__":
    main()
