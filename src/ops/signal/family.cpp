#include "graph/registry.h"

namespace tenon::core {

void add_signal_family(Registry& /*registry*/) {}

}  // namespace tenon::core
