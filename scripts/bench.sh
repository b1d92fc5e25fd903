#!/usr/bin/env bash
# Times Tenon against its peers: real models through the C interface, and then from Java.
. "$(dirname "$0")/common.sh"

scripts/setup.sh toolchain python model exporters openvino ort-training
build release tenon_cli
package_java :tenon-bench
python tools/test_models.py "$TENON_TEST_MODELS"
"$TENON_CACHE/exporters/bin/python" -m modelgen --full

step "Models"
PYTHONPATH=$PYTHONPATH:$TENON_OPENVINO python -m modelbench

step "Training"
"$TENON_CACHE/exporters/bin/python" -m trainpeers

step "Spark"
maven --quiet --projects :tenon-spark --also-make -Dtenon.excluded.tags= -Dgroups=bench verify

step "Java"
java -Dtenon.drop.in="$PWD/build/release/lib/libonnxruntime.so.1" -cp 'bench/target/classes:bench/target/lib/*' dev.tenon.bench.Compare "$@"
