#pragma once

#include <initializer_list>

#include "graph/run_context.h"
#include "offload/device_run.h"
#include "tensor/strided.h"

namespace tenon::core {

/// Part of a tensor. The offset and the strides are in elements.
struct Region {
  Region(const Tensor& whole, int64_t first, const Shape& steps)
      : tensor(whole), offset(first), strides(steps) {}
  explicit Region(const Tensor& whole) : Region(whole, 0, dense_strides(whole.shape())) {}

  const Tensor& tensor;
  int64_t offset;
  Shape strides;
};

template <int Count>
driver::Walk<Count> walk_over(const Shape& shape, const std::array<Shape, size_t{Count}>& strides) {
  static_assert(driver::kMaxAxes == kMaxRank);
  const StridedWalk<Count> merged(shape, strides);
  driver::Walk<Count> walk{.count = merged.size(), .rank = merged.axes().size()};
  for (int axis = 0; axis < walk.rank; ++axis) {
    walk.sizes[axis] = merged.axes()[axis].size;
    walk.strides[axis] = merged.axes()[axis].strides;
  }
  return walk;
}

/// What a kernel sees of one step. Its tensors are on the device. The commands that it gives run later, in
/// order, and one for no elements is dropped.
class Launch {
 public:
  Launch(RunContext& context, std::string_view node, std::string_view op_type)
      : context_(context), run_(*context.device()), node_(node), op_type_(op_type) {}

  const RunContext& context() const { return context_; }
  const Tensor& input(int index) const { return context_.input(index); }
  /// Null if it is absent.
  const Tensor* optional_input(int index) const {
    return context_.has_input(index) ? &input(index) : nullptr;
  }

  /// As RunContext::output_in_place.
  Tensor output(int index = 0, std::initializer_list<int> candidates = {});
  Tensor temporary(ElementType type, const Shape& shape) { return run_.allocate(type, shape); }
  void output_view(const Tensor& source) { context_.output_view(0, source); }

  // For the next command only. Null gives null.
  std::byte* address(const Tensor* tensor) {
    return tensor != nullptr ? run_.queue().use(tensor->buffer()) : nullptr;
  }
  driver::Array array(const Tensor* tensor) {
    return {address(tensor), tensor != nullptr ? tensor->type() : kUndefined};
  }
  /// A fault for each axis from `first` up to `last`, which reports an index that is out of its range.
  driver::Fault* watch_indices(const Shape& shape, int first, int last);

  void push(const driver::Command& command) { run_.queue().push(command); }

  void copy(const Shape& shape, const Region& source, const Region& target);
  /// With the low bytes of `bits` in each element.
  void fill(const Tensor& target, uint64_t bits = 0);
  /// A copy of a tensor that broadcasts to `shape`.
  Tensor expanded(const Tensor& tensor, const Shape& shape);

  /// The operands broadcast to the shape of `y`. It counts in integers unless one of them is of floats.
  void map(driver::Combination combination, std::initializer_list<const Tensor*> operands, const Tensor& y,
           driver::Function then = {});

  void reduce(driver::Reduce::Kind kind, const Tensor& x, AxisSet axes, const Tensor& y);

  void solve(const driver::Problem& problem, const Tensor& x, const Tensor* weights, const Tensor& y,
             const Tensor* bias = nullptr, const Tensor* addend = nullptr);

 private:
  RunContext& context_;
  DeviceRun& run_;
  std::string_view node_;
  std::string_view op_type_;
};

}  // namespace tenon::core
