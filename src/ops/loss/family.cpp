#include "graph/registry.h"

namespace tenon::core {

void add_loss_family(Registry& /*registry*/) {}

}  // namespace tenon::core
