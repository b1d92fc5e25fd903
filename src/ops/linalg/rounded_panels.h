#pragma once

#include "graph/operator.h"
#include "kernels/bfloat16.h"

namespace tenon::core {

/// Whether weights that are packed now are to be rounded, and multiplied as bfloat16.
inline bool rounds_weights(const PackContext& context) {
  return context.precision() == Precision::kBfloat16 && kernels::has_bfloat16_products();
}

/// The same panels in half the room.
inline Tensor rounded_panels(PackContext& context, const Tensor& panels, int64_t depth, int64_t columns) {
  Tensor pairs = context.allocate(kFloat32, {kernels::packed_size(kernels::pairs_in(depth), columns)});
  kernels::round_panels(context.parallel(), panels.data<float>(), depth, columns, pairs.data<float>());
  return pairs;
}

}  // namespace tenon::core
