#include "graph/registry.h"

namespace tenon::core {

void add_strings(Registry& registry);
void add_tf_idf(Registry& registry);
void add_tokens(Registry& registry);

void add_text_family(Registry& registry) {
  add_strings(registry);
  add_tf_idf(registry);
  add_tokens(registry);
}

}  // namespace tenon::core
