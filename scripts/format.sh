#!/usr/bin/env bash
# Formats the C++, Python and Java sources in place.
. "$(dirname "$0")/common.sh"

scripts/setup.sh toolchain python
cpp_files | xargs clang-format -i
ruff check --quiet --select I --fix
ruff format --quiet
maven --quiet -Pcuda spotless:apply
