#!/usr/bin/env bash
# Builds for glibc 2.28 on x86-64 and AArch64, into build/packages. It needs an x86-64 machine.
. "$(dirname "$0")/common.sh"

scripts/setup.sh toolchain python emulators compilers
python tools/test_models.py "$TENON_TEST_MODELS"
out=$PWD/build/packages
rm -rf "$out"

for arch in x86_64 aarch64; do
  step "linux-$arch"
  built=build/portable-$arch
  build "portable-$arch" tenon_cli tenon_jni onnxruntime
  binaries=("$built/bin/tenon" "$built/lib/libtenon_jni.so" "$built/lib/libonnxruntime.so.1")
  # The compiler adds a search path into its own folder.
  for binary in "${binaries[@]}" "$built/lib/for-jar/libonnxruntime.so"; do patchelf --remove-rpath "$binary"; done
  scripts/check-jni.sh "$built/lib"
  newest=$(readelf --version-info "${binaries[@]}" | grep -o 'GLIBC_[0-9.]*' | cat - <(echo GLIBC_2.28) | sort -V | tail -n 1)
  if [[ $newest != GLIBC_2.28 ]]; then
    echo "linux-$arch needs $newest" >&2
    exit 1
  fi
  # On that very glibc.
  sysroot=$TENON_CACHE/compilers/$arch-conda-linux-gnu/sysroot
  "qemu-$arch" -L "$sysroot" -E LD_LIBRARY_PATH="$sysroot/lib64" "$built/bin/tenon" bench "$TENON_TEST_MODELS/mlp.onnx" --runs 1
  install -D --target-directory="$out/linux-$arch" "${binaries[@]}" THIRD-PARTY-NOTICES.txt
done

step "Maven artifacts"
others=$PWD/build/portable-aarch64/for-jars
for place in tenon/dev/tenon/internal tenon-onnxruntime/{ai/onnxruntime/native,dev/tenon/onnxruntime}; do
  [[ $place == tenon/* ]] && library=libtenon_jni.so || library=for-jar/libonnxruntime.so
  install -D --target-directory="$others/$place/linux-aarch64" "build/portable-aarch64/lib/$library"
done
publish_java "$out" -Dtenon.native.dir="$PWD/build/portable-x86_64/lib" -Dtenon.other.platforms="$others"
TENON_PACKAGES=$out pytest --quiet tests/packaging -k "maven and not repository"
du --human-readable "$out"/java/*
