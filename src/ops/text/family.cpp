#include "graph/registry.h"

namespace tenon::core {

void add_text_family(Registry& /*registry*/) {}

}  // namespace tenon::core
