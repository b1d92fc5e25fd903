#include "tensor/shape.h"

namespace tenon::core {

int64_t checked_element_count(const Shape& shape) {
  constexpr int64_t kMostElements = int64_t{1} << 56;
  int64_t count = 1;
  bool is_empty = false;
  for (const int64_t size : shape) {
    require(size >= 0, "shape {} has a negative size", shape);
    is_empty |= size == 0;
    const bool overflows = __builtin_mul_overflow(count, std::max<int64_t>(size, 1), &count);
    require(!overflows && count <= kMostElements, "shape {} has too many elements", shape);
  }
  return is_empty ? 0 : count;
}

Shape dense_strides(const Shape& shape) {
  Shape strides = shape;
  int64_t stride = 1;
  for (int axis = shape.size() - 1; axis >= 0; --axis) {
    strides[axis] = stride;
    stride *= shape[axis];
  }
  return strides;
}

Shape broadcast_strides(const Shape& shape, int rank) {
  Shape strides = Shape::filled(rank, 0);
  int64_t stride = 1;
  for (int back = 1; back <= shape.size(); ++back) {
    const int64_t size = shape[shape.size() - back];
    if (size != 1) strides[rank - back] = stride;
    stride *= size;
  }
  return strides;
}

AxisSet resolve_axes(std::span<const int64_t> axes, int rank) {
  if (rank > kMaxRank) fail(ErrorCode::kUnsupported, "a tensor may have at most {} axes", kMaxRank);
  AxisSet set;
  for (const int64_t axis : axes) {
    const int resolved = resolve_axis(axis, rank);
    require(!set[resolved], "axis {} is given twice", resolved);
    set[resolved] = true;
  }
  return set;
}

}  // namespace tenon::core
