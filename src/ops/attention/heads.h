#pragma once

#include "graph/node_spec.h"
#include "graph/run_context.h"

namespace tenon::core {

/// Queries, keys or values as [batch, heads, tokens, size], read through strides from wherever they are.
struct Heads {
  /// From [batch, heads, tokens, size].
  static Heads of(const Tensor& tensor) { return {tensor, 0, tensor.shape(), dense_strides(tensor.shape())}; }

  /// From the columns of [batch, tokens, width] that start at `first`.
  static Heads in_columns(const Tensor& tensor, int64_t first, int64_t heads, int64_t size) {
    return {tensor,
            first,
            {tensor.dim(0), heads, tensor.dim(1), size},
            {tensor.dim(1) * tensor.dim(2), size, tensor.dim(2), 1}};
  }

  /// From either form, with all the columns.
  static Heads of(const Tensor& tensor, int64_t heads) {
    return tensor.rank() == 4 ? of(tensor) : in_columns(tensor, 0, heads, tensor.dim(2) / heads);
  }

  int64_t batch() const { return shape[0]; }
  int64_t heads() const { return shape[1]; }
  int64_t tokens() const { return shape[2]; }
  int64_t size() const { return shape[3]; }

  int64_t offset_of(int64_t item, int64_t head, int64_t token = 0) const {
    return offset + item * strides[0] + head * strides[1] + token * strides[2];
  }

  Heads as(RunContext& context, ElementType type) const;

  /// Copies the tokens into a dense [batch, heads, more tokens, size], from token `first` on.
  void copy_into(const Parallel& parallel, Tensor& cache, int64_t first) const;

  Tensor tensor;
  int64_t offset;
  Shape shape;
  Shape strides;
};

/// The shape of an input of either form as [batch, heads, tokens, size]. Throws unless it has that many
/// heads. A count of 0 is taken from an input of rank 4.
Dims heads_shape(const ShapeContext& context, int input, int64_t heads);

/// A positive count of heads, or `fallback`.
int64_t read_head_count(NodeSpec& spec, std::string_view name, std::optional<int64_t> fallback = {});

/// The tokens of input `past`, if the node has it, and then the new ones. They go to output `present` if that
/// is wanted.
Heads extend_cache(RunContext& context, int past, const Heads& fresh, int present);

}  // namespace tenon::core
