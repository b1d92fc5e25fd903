#include "graph/registry.h"

namespace tenon::core {

void add_quantization_family(Registry& /*registry*/) {}

}  // namespace tenon::core
