#!/usr/bin/env bash
# Ranks sentences against a query from Java. Arguments go to the example, which fetches its own model.
. "$(dirname "$0")/common.sh"

scripts/setup.sh toolchain
package_java :tenon-examples
java -cp 'examples/java/target/classes:examples/java/target/lib/*' dev.tenon.examples.SemanticSearch "$@"
