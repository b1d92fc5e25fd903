#include "graph/registry.h"

namespace tenon::core {

void add_convolution_family(Registry& /*registry*/) {}

}  // namespace tenon::core
