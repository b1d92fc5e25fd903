#pragma once

#include "driver/commands.h"
#include "kernels/elementwise.h"

namespace tenon::core {

inline driver::Function device_function(const kernels::Unary& function) {
  static_assert(static_cast<int>(driver::Function::Kind::kSqrt) ==
                static_cast<int>(kernels::Unary::Kind::kSqrt));
  return {static_cast<driver::Function::Kind>(function.kind), function.alpha, function.beta};
}

}  // namespace tenon::core
