#include "graph/registry.h"

namespace tenon::core {

void add_items(Registry& registry);
void add_optional(Registry& registry);
void add_split_join(Registry& registry);

void add_sequence_family(Registry& registry) {
  add_items(registry);
  add_optional(registry);
  add_split_join(registry);
}

}  // namespace tenon::core
