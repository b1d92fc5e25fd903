#pragma once

#include "graph/run_context.h"

namespace tenon::core {

// The gathering and scattering operators differ only in how indices name places, so each turns its indices
// into offsets, checking them as it goes.

/// Offsets into the data, each counted in runs of `run_length` elements.
struct Places {
  std::span<int64_t> offsets;
  int64_t run_length = 1;
};

/// Throws unless indices of this shape can name elements of the data along `axis`.
void require_element_indices(const Dims& data, const Dims& indices, int axis);

/// Each index replaces its own coordinate along `axis`.
Places element_places(RunContext& context, const Shape& data, const Tensor& indices, int axis);

/// The shape of what indices name when their last axis holds coordinates. Throws if they can't.
Dims tuple_shape(const Dims& data, const Dims& indices, int64_t batch_axes);

Places tuple_places(RunContext& context, const Shape& data, const Tensor& indices, int batch_axes);

}  // namespace tenon::core
