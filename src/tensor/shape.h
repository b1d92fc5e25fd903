#pragma once

#include <bitset>
#include <span>
#include <string>

#include "base/axis_vector.h"

namespace tenon::core {

/// A tensor's sizes, outermost first. The same type holds strides, permutations and other per-axis numbers.
using Shape = AxisVector<int64_t>;

using AxisSet = std::bitset<kMaxRank>;

inline std::string to_string(const Shape& shape) { return format_list(shape); }

/// The number of elements. Throws if a size is negative or the non-zero ones multiply to over 2^56, so
/// any product of a tensor's sizes and its element size fits in an int64_t.
int64_t checked_element_count(const Shape& shape);

/// The product of the sizes from `first` up to `last`, of a shape that a tensor has.
inline int64_t product(const Shape& shape, int first, int last) {
  int64_t result = 1;
  for (int axis = first; axis < last; ++axis) result *= shape[axis];
  return result;
}

/// From 0 up to `rank`.
inline Shape all_axes(int rank) {
  Shape axes;
  for (int axis = 0; axis < rank; ++axis) axes.push_back(axis);
  return axes;
}

/// Row-major strides, in elements.
Shape dense_strides(const Shape& shape);

/// The strides that read a dense tensor of `shape` as if broadcast to `rank` axes: 0 where it has size 1.
Shape broadcast_strides(const Shape& shape, int rank);

/// An axis from -rank to rank - 1 as a non-negative one. Throws if it is out of range.
inline int resolve_axis(int64_t axis, int rank) {
  require(axis >= -rank && axis < rank, "axis {} is out of range for rank {}", axis, rank);
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

/// Throws if an axis is out of range or repeated.
AxisSet resolve_axes(std::span<const int64_t> axes, int rank);

/// A shape seen as three axes: those before one axis, that axis, and those after it.
struct AxisSplit {
  AxisSplit(const Shape& shape, int axis)
      : outer(product(shape, 0, axis)), length(shape[axis]), inner(product(shape, axis + 1, shape.size())) {}

  int64_t outer;
  int64_t length;
  int64_t inner;
};

}  // namespace tenon::core
