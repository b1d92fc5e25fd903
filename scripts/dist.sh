#!/usr/bin/env bash
# Leaves the command-line tool, the libraries with their headers, and the jars in dist/.
. "$(dirname "$0")/common.sh"

scripts/build.sh
# What `make cuda` has added stays.
mkdir -p dist && find dist ! -type d ! -name "*tenon[-_]cuda.*" -delete
cmake --install build/release --prefix "$PWD/dist"
publish_java "$PWD/dist"
