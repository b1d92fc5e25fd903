#include "graph/registry.h"

namespace tenon::core {

void add_fused_attention(Registry& registry);

void add_attention_family(Registry& registry) { add_fused_attention(registry); }

}  // namespace tenon::core
