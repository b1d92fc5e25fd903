#include "ops/registry.h"

namespace tenon::core {

// Each is in its folder's family.cpp.
void add_attention_family(Registry& registry);
void add_control_family(Registry& registry);
void add_convolution_family(Registry& registry);
void add_elementwise_family(Registry& registry);
void add_image_family(Registry& registry);
void add_indexing_family(Registry& registry);
void add_layout_family(Registry& registry);
void add_linalg_family(Registry& registry);
void add_loss_family(Registry& registry);
void add_ml_family(Registry& registry);
void add_normalization_family(Registry& registry);
void add_pooling_family(Registry& registry);
void add_quantization_family(Registry& registry);
void add_random_family(Registry& registry);
void add_recurrent_family(Registry& registry);
void add_reduction_family(Registry& registry);
void add_sequence_family(Registry& registry);
void add_signal_family(Registry& registry);
void add_text_family(Registry& registry);

namespace {

Registry* make_registry() {
  auto registry = std::make_unique<Registry>();
  registry->add_domain(kOnnxDomain, 29);
  registry->add_domain(kMlDomain, 5);
  registry->add_domain(kPreviewDomain, 1);
  registry->add_domain(kMicrosoftDomain, 1);
  registry->add_domain(kTenonDomain, 1);
  add_attention_family(*registry);
  add_control_family(*registry);
  add_convolution_family(*registry);
  add_elementwise_family(*registry);
  add_image_family(*registry);
  add_indexing_family(*registry);
  add_layout_family(*registry);
  add_linalg_family(*registry);
  add_loss_family(*registry);
  add_ml_family(*registry);
  add_normalization_family(*registry);
  add_pooling_family(*registry);
  add_quantization_family(*registry);
  add_random_family(*registry);
  add_recurrent_family(*registry);
  add_reduction_family(*registry);
  add_sequence_family(*registry);
  add_signal_family(*registry);
  add_text_family(*registry);
  return registry.release();
}

}  // namespace

const Registry& operator_registry() {
  // Never destroyed: other threads may still be running when the process exits.
  static const Registry& registry = *make_registry();
  return registry;
}

}  // namespace tenon::core
