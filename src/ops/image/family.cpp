#include "graph/registry.h"

namespace tenon::core {

void add_grid(Registry& registry);
void add_non_max_suppression(Registry& registry);
void add_resize(Registry& registry);

void add_image_family(Registry& registry) {
  add_grid(registry);
  add_non_max_suppression(registry);
  add_resize(registry);
}

}  // namespace tenon::core
