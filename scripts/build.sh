#!/usr/bin/env bash
# Builds the libraries and the command-line tool into build/release.
. "$(dirname "$0")/common.sh"

scripts/setup.sh toolchain
build release tenon tenon_cli tenon_jni onnxruntime
