#include "graph/registry.h"

namespace tenon::core {

void add_transforms(Registry& registry);
void add_windows(Registry& registry);

void add_signal_family(Registry& registry) {
  add_transforms(registry);
  add_windows(registry);
}

}  // namespace tenon::core
