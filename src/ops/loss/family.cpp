#include "graph/registry.h"

namespace tenon::core {

void add_element_loss(Registry& registry);
void add_likelihood(Registry& registry);

void add_loss_family(Registry& registry) {
  add_element_loss(registry);
  add_likelihood(registry);
}

}  // namespace tenon::core
