#include "graph/registry.h"

namespace tenon::core {

void add_arg_extreme(Registry& registry);
void add_cumulative(Registry& registry);
void add_gradient_steps(Registry& registry);
void add_masked_mean(Registry& registry);
void add_reduce(Registry& registry);

void add_reduction_family(Registry& registry) {
  add_arg_extreme(registry);
  add_cumulative(registry);
  add_gradient_steps(registry);
  add_masked_mean(registry);
  add_reduce(registry);
}

}  // namespace tenon::core
