#pragma once

#include "graph/registry.h"

namespace tenon::core {

/// Every operator that Tenon has.
const Registry& operator_registry();

}  // namespace tenon::core
