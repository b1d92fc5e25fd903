#include "graph/registry.h"

namespace tenon::core {

void add_image_family(Registry& /*registry*/) {}

}  // namespace tenon::core
