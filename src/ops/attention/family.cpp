#include "graph/registry.h"

namespace tenon::core {

void add_flex_attention(Registry& registry);
void add_fused_attention(Registry& registry);
void add_group_query_attention(Registry& registry);
void add_linear_attention(Registry& registry);
void add_multi_head_attention(Registry& registry);
void add_rotation(Registry& registry);
void add_self_attention(Registry& registry);
void add_standard_attention(Registry& registry);

void add_attention_family(Registry& registry) {
  add_flex_attention(registry);
  add_fused_attention(registry);
  add_group_query_attention(registry);
  add_linear_attention(registry);
  add_multi_head_attention(registry);
  add_rotation(registry);
  add_self_attention(registry);
  add_standard_attention(registry);
}

}  // namespace tenon::core
