#!/usr/bin/env bash
# Times Tenon against ONNX Runtime from Java. Arguments go to the benchmark.
. "$(dirname "$0")/common.sh"

scripts/setup.sh toolchain model
package_java :tenon-bench
java -Dtenon.drop.in="$PWD/build/release/lib/libonnxruntime.so.1" -cp 'bench/target/classes:bench/target/lib/*' dev.tenon.bench.Compare "$@"
