#include "graph/registry.h"

namespace tenon::core {

void add_channel_normalization(Registry& registry);
void add_composed_normalization(Registry& registry);
void add_layer_normalization(Registry& registry);
void add_lp_normalization(Registry& registry);
void add_softmax(Registry& registry);

void add_normalization_family(Registry& registry) {
  add_channel_normalization(registry);
  add_composed_normalization(registry);
  add_layer_normalization(registry);
  add_lp_normalization(registry);
  add_softmax(registry);
}

}  // namespace tenon::core
