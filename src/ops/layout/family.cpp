#include "graph/registry.h"

namespace tenon::core {

void add_concat(Registry& registry);
void add_constant(Registry& registry);
void add_identity(Registry& registry);
void add_reshape(Registry& registry);
void add_shape(Registry& registry);
void add_squeeze(Registry& registry);
void add_transpose(Registry& registry);

void add_layout_family(Registry& registry) {
  add_concat(registry);
  add_constant(registry);
  add_identity(registry);
  add_reshape(registry);
  add_shape(registry);
  add_squeeze(registry);
  add_transpose(registry);
}

}  // namespace tenon::core
