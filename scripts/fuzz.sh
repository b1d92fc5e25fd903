#!/usr/bin/env bash
# Fuzzes each target for MINUTES (20), or those named. A finding stops it, and is left in build/fuzz/findings.
. "$(dirname "$0")/common.sh"

scripts/setup.sh toolchain python model fuzzer
build fuzz
python -m casegen
[[ -d build/fuzz/corpus ]] || python tools/fuzz_seeds.py build/cases build/fuzz/corpus
mkdir -p build/fuzz/findings

(($#)) || set -- graph onnx checkpoint npy
for target; do
  step "Fuzzing $target"
  # What a model or file asks for is charged to a limit of 16 MiB, so a large malloc is a finding too.
  TENON_FUZZ_TARGET=$target build/fuzz/bin/tenon_fuzzer -max_total_time=$((60 * ${MINUTES:-20})) -timeout=10 \
    -malloc_limit_mb=256 -max_len=16384 -verbosity=0 -print_final_stats=1 \
    -artifact_prefix="build/fuzz/findings/$target-" "build/fuzz/corpus/$target"
done
