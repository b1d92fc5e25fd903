#include "graph/registry.h"

namespace tenon::core {

void add_recurrent(Registry& registry);

void add_recurrent_family(Registry& registry) { add_recurrent(registry); }

}  // namespace tenon::core
