#pragma once

#include "graph/operator.h"
#include "kernels/transposed_filters.h"
#include "ops/common/slices.h"

namespace tenon::core {

/// The input's shape as ONNX would lay it out. Throws unless it has one spatial axis or two.
inline Dims as_channels_first(const ShapeContext& context, int input) {
  const Dims shape = context.shape(input);
  require(shape.size() == 3 || shape.size() == 4, "input {} must have rank 3 or 4, got shape {}", input,
          shape);
  return with_axis(shape.slice(0, shape.size() - 1), 1, shape.back());
}

inline Dims as_channels_last(const Dims& shape) {
  return with_axis(without_axis(shape, 1), shape.size() - 1, shape[1]);
}

/// Packs a constant input, rounds it if the precision allows, and points `filters` at the result.
Tensor packed_filters(PackContext& context, int input, kernels::Filters& filters);

/// Packs a constant input.
Tensor packed_transposed(PackContext& context, int input, const kernels::TransposedFilters& filters);

}  // namespace tenon::core
