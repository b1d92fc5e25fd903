#pragma once

#include <string>

#include "formats/byte_source.h"
#include "tensor/element_types.h"
#include "tensor/shape.h"

namespace tenon::core {

/// What comes before the data in an .npy file.
struct NpyHeader {
  /// Reads up to the first byte of data, and returns the length read in `header_bytes`.
  static NpyHeader read(ByteSource& source, size_t& header_bytes);

  /// For a little-endian array in C order.
  std::string encode() const;

  /// Whether NumPy has this type.
  static bool supports(ElementType type);

  ElementType type = kUndefined;
  size_t item_bytes = 0;
  /// The stretch that byte order applies to: a number, or a string's character of 4 bytes ('U') or 1 ('S').
  size_t word_bytes = 0;
  bool big_endian = false;
  bool fortran_order = false;
  Shape shape = {};
};

}  // namespace tenon::core
