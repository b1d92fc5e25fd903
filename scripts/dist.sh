#!/usr/bin/env bash
# Leaves the command-line tool, the libraries with their headers, and the jars in dist/.
. "$(dirname "$0")/common.sh"

scripts/build.sh
package_java :tenon,:tenon-onnxruntime
# What `make cuda` has added stays.
mkdir -p dist && find dist ! -type d ! -name "*tenon[-_]cuda.*" -delete
cmake --install build/release --prefix "$PWD/dist"
version=$(sed -n 's/^CMAKE_PROJECT_VERSION:STATIC=//p' build/release/CMakeCache.txt)
install -D --mode=644 "java/tenon/target/tenon-$version.jar" dist/java/tenon.jar
install --mode=644 "java/onnxruntime/target/tenon-onnxruntime-$version.jar" dist/java/tenon-onnxruntime.jar
