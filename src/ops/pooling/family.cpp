#include "graph/registry.h"

namespace tenon::core {

void add_pooling_family(Registry& /*registry*/) {}

}  // namespace tenon::core
