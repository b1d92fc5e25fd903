#!/usr/bin/env bash
# Checks that the libraries for a JVM can't clash with others: they need only glibc, and export only their API.
. "$(dirname "$0")/common.sh"

folder=${1:-build/release/lib}
status=0

# check LIBRARY PATTERN_OF_EXPORTS
check() {
  local needed exported
  needed=$(readelf --dynamic "$1" | sed -n 's/.*(NEEDED).*\[\(.*\)\]/\1/p')
  exported=$(nm --dynamic --defined-only --format=just-symbols "$1")
  if grep -Ev '^(lib(c|m|dl|rt|pthread)\.so|ld-linux)' <<<"$needed"; then
    echo "$1 needs the libraries above, which are not part of glibc" >&2
    status=1
  fi
  if grep -Evx "$2" <<<"$exported"; then
    echo "$1 exports the symbols above, which are not its entry points" >&2
    status=1
  fi
}

check "$folder"/libtenon_jni.so 'JNI_On(Load|Unload)'
check "$folder"/libonnxruntime.so.1 'OrtGetApiBase|OrtSessionOptionsAppendExecutionProvider_\w+'
exit $status
