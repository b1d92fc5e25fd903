"""Follows the #include lines of Tenon's C++ files, without a compiler."""

import functools
import re
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
INCLUDE = re.compile(r'^\s*#\s*include\s*["<]([^">]+)[">]', re.MULTILINE)


@functools.cache
def included_names(file: Path) -> list[str]:
    return INCLUDE.findall(file.read_text(encoding="utf-8"))


def project_headers(file: Path, root: Path = ROOT) -> list[Path]:
    """The project's own files that `file` includes directly."""
    folders = (file.parent, root / "src", root / "include", root / "tests")
    candidates = (folder / name for name in included_names(file) for folder in folders)
    return [candidate.resolve() for candidate in candidates if candidate.is_file()]


def reachable_from(file: Path, root: Path = ROOT) -> list[Path]:
    """`file`, and the project's files that it includes directly or through others."""
    found = [file]
    for each in found:
        found += [header for header in project_headers(each, root) if header not in found]
    return found
