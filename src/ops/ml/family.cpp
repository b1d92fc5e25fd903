#include "graph/registry.h"

namespace tenon::core {

void add_ml_family(Registry& /*registry*/) {}

}  // namespace tenon::core
