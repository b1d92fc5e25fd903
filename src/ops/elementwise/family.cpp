#include "graph/registry.h"

namespace tenon::core {

void add_activation(Registry& registry);
void add_arithmetic(Registry& registry);
void add_cast(Registry& registry);
void add_power(Registry& registry);
void add_sign(Registry& registry);

void add_elementwise_family(Registry& registry) {
  add_activation(registry);
  add_arithmetic(registry);
  add_cast(registry);
  add_power(registry);
  add_sign(registry);
}

}  // namespace tenon::core
