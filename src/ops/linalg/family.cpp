#include "graph/registry.h"

namespace tenon::core {

void add_linear(Registry& registry);
void add_matmul(Registry& registry);

void add_linalg_family(Registry& registry) {
  add_linear(registry);
  add_matmul(registry);
}

}  // namespace tenon::core
