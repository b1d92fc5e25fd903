#!/usr/bin/env bash
# Runs every static check, the quickest first.
. "$(dirname "$0")/common.sh"

scripts/setup.sh toolchain python

step "Layers and C++ format"
python tools/check_layers.py
cpp_files | xargs clang-format --dry-run --Werror

step "Python"
ruff format --check
ruff check
mypy

step "Spotless and Error Prone"
maven --quiet -Plint spotless:check test-compile

step "clang-tidy"
cmake --preset release >/dev/null
python tools/tidy.py build/release
