#pragma once

#include <array>

#include "base/thread_pool.h"
#include "tensor/shape.h"

namespace tenon::core {

/// Walks a shape in row-major order for `Count` operands that each have strides of their own. Axes that
/// every operand crosses evenly are merged, so that the innermost run is as long as it can be.
template <size_t Count>
class StridedWalk {
 public:
  using Offsets = std::array<int64_t, Count>;

  struct Axis {
    int64_t size;
    Offsets strides;
  };

  /// Strides are in any unit, and may be zero or negative.
  StridedWalk(const Shape& shape, const std::array<Shape, Count>& strides) {
    for (int axis = 0; axis < shape.size(); ++axis) {
      size_ *= shape[axis];
      if (shape[axis] == 1) continue;
      Axis next{shape[axis], {}};
      bool merges = !axes_.empty();
      for (size_t i = 0; i < Count; ++i) {
        next.strides[i] = strides[i][axis];
        merges = merges && axes_.back().strides[i] == next.strides[i] * next.size;
      }
      if (merges) {
        axes_.back() = {axes_.back().size * next.size, next.strides};
      } else {
        axes_.push_back(next);
      }
    }
    if (axes_.empty()) axes_.push_back({1, {}});
  }

  int64_t size() const { return size_; }
  const AxisVector<Axis>& axes() const { return axes_; }
  int64_t run_length() const { return axes_.back().size; }
  /// Each operand's stride within a run.
  const Offsets& run_strides() const { return axes_.back().strides; }

  /// Calls `visit(offsets, length)` for each run, or part of one, among the elements `begin` to `end`.
  template <typename Visit>
  void for_runs(int64_t begin, int64_t end, const Visit& visit) const {
    if (begin >= end) return;
    const int last = axes_.size() - 1;
    Shape index = Shape::filled(axes_.size(), 0);
    Offsets offsets{};
    const auto advance = [&](int axis, int64_t steps) {
      index[axis] += steps;
      for (size_t i = 0; i < Count; ++i) offsets[i] += steps * axes_[axis].strides[i];
    };
    for (int64_t rest = begin, axis = last; rest != 0; rest /= axes_[axis--].size) {
      advance(static_cast<int>(axis), rest % axes_[axis].size);
    }
    for (;;) {
      const int64_t length = std::min(end - begin, run_length() - index[last]);
      visit(offsets, length);
      begin += length;
      if (begin == end) return;
      int axis = last;
      do {
        advance(axis, -index[axis]);
        --axis;
      } while (index[axis] + 1 == axes_[axis].size);
      advance(axis, 1);
    }
  }

 private:
  AxisVector<Axis> axes_;
  int64_t size_ = 1;
};

/// Copies the elements of `shape` from one strided array to another, which must not overlap it. Strides
/// are in elements. Those of the source may be zero or negative.
void copy_strided(const Parallel& parallel, size_t element_size, const Shape& shape, const std::byte* source,
                  const Shape& source_strides, std::byte* target, const Shape& target_strides);

}  // namespace tenon::core
