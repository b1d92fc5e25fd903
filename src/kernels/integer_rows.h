#pragma once

#include "kernels/integer_gemm.h"

namespace tenon::kernels {

/// The rows of an integer product's A, as its tiles read them. A row is one or more runs of unsigned
/// elements, which are read where they lie, in whole 32-bit words. What follows a run in its last word meets
/// zeros in B.
class IntegerRows {
 public:
  /// An element takes one byte or two. A is converted into `scratch` if it isn't in that form already.
  IntegerRows(const core::Parallel& parallel, core::Scratch& scratch, const IntegerGemm& product,
              std::int64_t element_bytes);

  std::int64_t runs() const { return runs_; }
  std::int64_t run_bytes() const { return run_bytes_; }
  std::int64_t run_words() const { return core::divide_up<std::int64_t>(run_bytes_, 4); }
  /// What each further row adds to the memory that a block of rows reads.
  std::int64_t pixel_bytes() const { return pixel_bytes_; }

  /// Fills `starts` with the runs of `count` rows, row after row. Those that are partly padding are written
  /// to `spare`, which has room for the words of them all.
  void locate(std::int64_t first, std::int64_t count, const std::uint8_t** starts, std::uint8_t* spare) const;

 private:
  ByteImages images_;
  std::int64_t runs_;
  std::int64_t run_bytes_;
  std::int64_t pixel_bytes_;
  std::int64_t size_;
  const std::uint8_t* data_;
  const std::uint8_t* padding_ = nullptr;  // a run of zero points
};

}  // namespace tenon::kernels
