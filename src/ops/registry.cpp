#include "ops/registry.h"

namespace tenon::core {

// Each is in its folder's family.cpp.
void add_attention_family(Registry& registry);
void add_elementwise_family(Registry& registry);
void add_indexing_family(Registry& registry);
void add_layout_family(Registry& registry);
void add_linalg_family(Registry& registry);
void add_normalization_family(Registry& registry);
void add_reduction_family(Registry& registry);

namespace {

Registry* make_registry() {
  auto registry = std::make_unique<Registry>();
  registry->add_domain(kOnnxDomain, 29);
  registry->add_domain(kTenonDomain, 1);
  add_attention_family(*registry);
  add_elementwise_family(*registry);
  add_indexing_family(*registry);
  add_layout_family(*registry);
  add_linalg_family(*registry);
  add_normalization_family(*registry);
  add_reduction_family(*registry);
  return registry.release();
}

}  // namespace

const Registry& operator_registry() {
  // Never destroyed: other threads may still be running when the process exits.
  static const Registry& registry = *make_registry();
  return registry;
}

}  // namespace tenon::core
