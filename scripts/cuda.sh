#!/usr/bin/env bash
# Builds the CUDA back end, and adds it and its jar to dist/. It needs no GPU.
. "$(dirname "$0")/common.sh"

scripts/setup.sh toolchain cuda
build cuda
package_java :tenon-cuda -Pcuda
install -D build/cuda/lib/libtenon_cuda.so dist/lib/libtenon_cuda.so
install -D --mode=644 java/cuda/target/tenon-cuda-*.jar dist/java/tenon-cuda.jar
