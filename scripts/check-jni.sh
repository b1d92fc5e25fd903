#!/usr/bin/env bash
# Checks that the JNI library can't clash with others in a JVM: it needs only glibc, and exports only JNI.
. "$(dirname "$0")/common.sh"

library=${1:-build/release/lib/libtenon_jni.so}
needed=$(readelf --dynamic "$library" | sed -n 's/.*(NEEDED).*\[\(.*\)\]/\1/p')
exported=$(nm --dynamic --defined-only --format=just-symbols "$library")

status=0
if grep -Ev '^(lib(c|m|dl|rt|pthread)\.so|ld-linux)' <<<"$needed"; then
  echo "$library needs the libraries above, which are not part of glibc" >&2
  status=1
fi
if grep -Ev '^(Java_dev_tenon_|JNI_On(Load|Unload)$)' <<<"$exported"; then
  echo "$library exports the symbols above, which are not JNI entry points" >&2
  status=1
fi
exit $status
