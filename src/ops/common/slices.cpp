#include "ops/common/slices.h"

#include <algorithm>

#include "ops/common/tensors.h"
#include "tensor/strided.h"

namespace tenon::core {

void copy_slices(const Parallel& parallel, int axis, const Tensor& source, int64_t from, Tensor& target,
                 int64_t to, int64_t count) {
  const AxisSplit split(source.shape(), axis);
  if (split.outer * count * split.inner == 0) return;
  const size_t slice_bytes = split.inner * source.element_size();
  copy_strided(parallel, source.element_size(), {split.outer, count * split.inner},
               source.bytes() + from * slice_bytes, {split.length * split.inner, 1},
               target.bytes() + to * slice_bytes, {target.size() / split.outer, 1});
}

Tensor sliced(RunContext& context, const Tensor& tensor, int axis, int64_t first, int64_t count) {
  if (count == tensor.dim(axis)) return tensor;
  Tensor part = context.temporary(tensor.type(), resized(tensor.shape(), axis, count));
  copy_slices(context.parallel(), axis, tensor, first, part, 0, count);
  return part;
}

void gather_slices(const Parallel& parallel, int axis, const Tensor& source, std::span<const int64_t> indices,
                   Tensor& target) {
  if (target.size() == 0) return;
  const AxisSplit from(source.shape(), axis);
  const int64_t count = std::ssize(indices);
  const double row_nanoseconds = 2 + 0.1 * static_cast<double>(from.inner * source.element_size());
  visit_size(source.element_size(), [&]<typename T>() {
    parallel.for_ranges(from.outer * count, row_nanoseconds, [&](int64_t begin, int64_t end, int) {
      const T* table = source.data<T>() + begin / count * from.length * from.inner;
      T* const rows = target.data<T>();
      for (int64_t row = begin, i = begin % count; row < end; ++row) {
        const T* const first = table + resolve_index(indices[i], from.length, axis) * from.inner;
        if (from.inner == 1) {
          rows[row] = *first;
        } else {
          std::copy_n(first, from.inner, rows + row * from.inner);
        }
        if (++i == count) {
          i = 0;
          table += from.length * from.inner;
        }
      }
    });
  });
}

Tensor gathered(RunContext& context, const Tensor& tensor, int axis, std::span<const int64_t> indices) {
  Tensor result = context.temporary(tensor.type(), resized(tensor.shape(), axis, std::ssize(indices)));
  gather_slices(context.parallel(), axis, tensor, indices, result);
  return result;
}

void fill(const Parallel& parallel, Tensor& target, const void* element) {
  copy_strided(parallel, target.element_size(), {target.size()}, static_cast<const std::byte*>(element), {0},
               target.bytes(), {1});
}

Tensor& output_from(RunContext& context, int output, int input) {
  const Tensor& x = context.input(input);
  Tensor& y = context.output_in_place(output, {input});
  if (y.bytes() != x.bytes()) convert_into(context.parallel(), x, y);
  return y;
}

}  // namespace tenon::core
