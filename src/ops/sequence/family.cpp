#include "graph/registry.h"

namespace tenon::core {

void add_sequence_family(Registry& /*registry*/) {}

}  // namespace tenon::core
