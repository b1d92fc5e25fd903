#!/usr/bin/env bash
# Builds everything and runs the quick tests.
. "$(dirname "$0")/common.sh"

scripts/setup.sh toolchain python model

step "Build"
build release
generate_test_data

step "C++ tests and cases"
run_ctest release

step "Command line and tools"
pytest --quiet

step "Java"
maven verify "$@"
