#include "graph/registry.h"

namespace tenon::core {

void add_if(Registry& registry);
void add_loop(Registry& registry);
void add_scan(Registry& registry);
void add_sequence_map(Registry& registry);

void add_control_family(Registry& registry) {
  add_if(registry);
  add_loop(registry);
  add_scan(registry);
  add_sequence_map(registry);
}

}  // namespace tenon::core
