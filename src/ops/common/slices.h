#pragma once

#include "graph/run_context.h"

namespace tenon::core {

// Moving parts of tensors of any type. A slice is all that has one index along an axis. Bounds are the
// caller's to check.

/// Copies `count` slices. On its other axes the target has as many elements as the source, before `axis` and
/// after it.
void copy_slices(const Parallel& parallel, int axis, const Tensor& source, int64_t from, Tensor& target,
                 int64_t to, int64_t count);

/// The tensor itself if the slices are all of it, and otherwise a temporary.
Tensor sliced(RunContext& context, const Tensor& tensor, int axis, int64_t first, int64_t count);

/// Fills `target` with the slices at `indices`, which may count from the end. Throws if one is out of range.
void gather_slices(const Parallel& parallel, int axis, const Tensor& source, std::span<const int64_t> indices,
                   Tensor& target);

/// The same into a temporary.
Tensor gathered(RunContext& context, const Tensor& tensor, int axis, std::span<const int64_t> indices);

/// Sets every element to the one at `element`.
void fill(const Parallel& parallel, Tensor& target, const void* element);

/// An output that starts with the elements of an input, whose buffer it takes if nothing else will read that.
Tensor& output_from(RunContext& context, int output, int input);

/// `sizes` with another size on one axis.
template <typename Sizes>
Sizes resized(Sizes sizes, int axis, typename Sizes::value_type size) {
  sizes[axis] = size;
  return sizes;
}

/// `sizes` with a new axis at `axis`.
template <typename Sizes>
Sizes with_axis(const Sizes& sizes, int axis, typename Sizes::value_type size) {
  Sizes result = sizes.slice(0, axis);
  result.push_back(size);
  result.append(sizes.slice(axis, sizes.size()));
  return result;
}

template <typename Sizes>
Sizes without_axis(const Sizes& sizes, int axis) {
  Sizes result = sizes.slice(0, axis);
  result.append(sizes.slice(axis + 1, sizes.size()));
  return result;
}

}  // namespace tenon::core
