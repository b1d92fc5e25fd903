#include "graph/registry.h"

namespace tenon::core {

void add_gather(Registry& registry);
void add_slice(Registry& registry);

void add_indexing_family(Registry& registry) {
  add_gather(registry);
  add_slice(registry);
}

}  // namespace tenon::core
