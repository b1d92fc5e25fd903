# The start of every script: strict mode, the shared variables, and the repository as the working folder.

set -euo pipefail
. "$(dirname "${BASH_SOURCE[0]}")/env.sh"
cd "$TENON_ROOT"

step() { printf '\n== %s\n' "$*"; }

maven() { mvn --batch-mode --no-transfer-progress --file java/pom.xml "$@"; }

# build PRESET [TARGET...]
build() {
  cmake --preset "$1" --log-level=WARNING >/dev/null
  cmake --build --preset "$1" --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}" ${2:+--target "${@:2}"}
}

# Builds the Maven module with this selector, and the native libraries that go into jars.
package_java() {
  build release tenon_jni onnxruntime
  maven --quiet --projects "$1" --also-make -Dmaven.test.skip "${@:2}" package
}

generate_test_data() {
  python tools/test_models.py "$TENON_TEST_MODELS"
  python -m casegen
  python -m modelgen
}

# Compiles the CUDA back end, and runs those of its checks that need no GPU. Arguments go to Maven.
check_cuda() {
  scripts/cuda.sh
  python tools/tidy.py build/cuda src/cuda
  maven --quiet -Plint,cuda --projects :tenon-cuda --also-make spotless:check test-compile
  maven -Pcuda --projects :tenon-cuda --also-make -Dtest=TenonCudaTest -Dsurefire.failIfNoSpecifiedTests=false "$@" verify
}

run_ctest() { ctest --preset "$1" --parallel "$(nproc)"; }

cpp_files() { find include src tests examples bench -name '*.h' -o -name '*.cpp' -o -name '*.cu'; }
