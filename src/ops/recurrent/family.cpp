#include "graph/registry.h"

namespace tenon::core {

void add_recurrent_family(Registry& /*registry*/) {}

}  // namespace tenon::core
