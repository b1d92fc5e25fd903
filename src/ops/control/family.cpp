#include "graph/registry.h"

namespace tenon::core {

void add_control_family(Registry& /*registry*/) {}

}  // namespace tenon::core
