#pragma once

#include "base/thread_pool.h"
#include "kernels/elementwise.h"
#include "kernels/panel_product.h"
#include "memory/workspace.h"

namespace tenon::kernels {

/// What is done to each finished sum while it is still in the cache, in this order. Null steps are left out.
struct Epilogue {
  float scale = 1;
  const float* column_bias = nullptr;  ///< One for each column of C.
  const float* row_bias = nullptr;     ///< One for each row of C.
  Unary activation;
  const float* residual = nullptr;   ///< Laid out like C, and not the same array.
  bool adds_residual_first = false;  ///< Before the activation.
};

struct Gemm;

/// A stretch of B that is at most one panel wide.
struct PanelBounds {
  std::int64_t first_row;
  std::int64_t depth;
  std::int64_t first_column;
  std::int64_t columns;
};

/// A B that is computed as the product needs it, such as the unfolded input of a convolution.
class PanelSource {
 public:
  /// Does what pack_panel would. It is called from any thread.
  virtual void pack(const Gemm& product, const PanelBounds& bounds, float* panel) const = 0;

 protected:
  ~PanelSource() = default;
};

/// An A that is computed as the product needs it, such as the windows of an image.
class RowSource {
 public:
  /// Writes `count` whole rows, one after another. It is called from any thread.
  virtual void write(std::int64_t first, std::int64_t count, float* rows) const = 0;

 protected:
  ~RowSource() = default;
};

/// C = A B, with A of rows x depth and B of depth x columns. An element's bits don't depend on the number of
/// rows, columns or threads, or on whether B was packed beforehand.
struct Gemm {
  std::int64_t rows = 0;
  std::int64_t columns = 0;
  std::int64_t depth = 0;
  MatrixView a;
  const RowSource* a_source = nullptr;    ///< If set, it gives A. B must then be packed.
  MatrixView b;                           ///< Not read if `packed_b` is set.
  const float* packed_b = nullptr;        ///< From pack_matrix.
  const PanelSource* b_source = nullptr;  ///< If set, it gives B, and `b` is its to interpret.
  float* c = nullptr;
  std::int64_t c_stride = 0;
  bool accumulate = false;  ///< Whether the sums are added to C.
  Epilogue epilogue;
  /// Whether `packed_b` came from round_panels. A is then rounded too, and its rows must be dense.
  bool is_rounded = false;
};

/// A product sums each stretch of this depth on its own, and then adds those sums in order.
std::int64_t depth_block(std::int64_t depth);

/// Floats that a packed B takes.
std::int64_t packed_size(std::int64_t depth, std::int64_t columns);

/// Lays B out as panels, in the order in which a product reads them.
void pack_matrix(const core::Parallel& parallel, MatrixView b, std::int64_t depth, std::int64_t columns,
                 float* packed);

/// Computes `count` products, which must all have the sizes of the first. `product_at` is called from any
/// thread.
void gemm_batch(const core::Parallel& parallel, core::Scratch& scratch, std::int64_t count,
                core::FunctionRef<Gemm(std::int64_t)> product_at);

inline void gemm(const core::Parallel& parallel, core::Scratch& scratch, const Gemm& product) {
  gemm_batch(parallel, scratch, 1, [&](std::int64_t) { return product; });
}

/// One product on this thread, for use inside a parallel loop. B must be packed, and A in memory.
void gemm_serial(const Gemm& product);

}  // namespace tenon::kernels
