#include "graph/registry.h"

namespace tenon::core {

void add_concat(Registry& registry);
void add_constant(Registry& registry);
void add_flatten(Registry& registry);
void add_generate(Registry& registry);
void add_identity(Registry& registry);
void add_pad(Registry& registry);
void add_repeat(Registry& registry);
void add_reshape(Registry& registry);
void add_shape(Registry& registry);
void add_space_depth(Registry& registry);
void add_split(Registry& registry);
void add_squeeze(Registry& registry);
void add_transpose(Registry& registry);

void add_layout_family(Registry& registry) {
  add_concat(registry);
  add_constant(registry);
  add_flatten(registry);
  add_generate(registry);
  add_identity(registry);
  add_pad(registry);
  add_repeat(registry);
  add_reshape(registry);
  add_shape(registry);
  add_space_depth(registry);
  add_split(registry);
  add_squeeze(registry);
  add_transpose(registry);
}

}  // namespace tenon::core
