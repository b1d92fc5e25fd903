#pragma once

#include "graph/run_context.h"
#include "tensor/strided.h"

namespace tenon::core {

/// The shape of a matrix product, as in NumPy: leading axes broadcast, and a vector is a row on the left and
/// a column on the right. Throws if the operands don't fit.
Dims matmul_shape(const Dims& a, const Dims& b);

/// A product of tensors as a batch of plain ones.
class MatrixBatch {
 public:
  /// With `may_stack`, left operands that share a right one count as a single taller matrix.
  MatrixBatch(const Tensor& a, const Tensor& b, bool may_stack = true);

  /// Which matrix of each tensor a product takes.
  std::array<int64_t, 2> operands(int64_t index) const;

  int64_t count = 1;
  int64_t rows;
  int64_t depth;
  int64_t columns;

 private:
  StridedWalk<2> walk_;
};

/// Fills `y`, which has as many elements as that shape. All three have one arithmetic type.
void multiply_matrices(RunContext& context, const Tensor& a, const Tensor& b, Tensor& y);

}  // namespace tenon::core
