#include "graph/registry.h"

namespace tenon::core {

void add_distributions(Registry& registry);
void add_dropout(Registry& registry);

void add_random_family(Registry& registry) {
  add_distributions(registry);
  add_dropout(registry);
}

}  // namespace tenon::core
