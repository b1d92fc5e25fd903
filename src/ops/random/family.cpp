#include "graph/registry.h"

namespace tenon::core {

void add_random_family(Registry& /*registry*/) {}

}  // namespace tenon::core
