#pragma once

#include <span>

#include "base/function_ref.h"
#include "formats/byte_source.h"
#include "tensor/tensor.h"

namespace tenon::core {

/// Reads one array in NumPy's .npy format, of any version, order and byte order. 'U' and 'S' arrays become
/// UTF-8 strings. The tensor and the working space are charged to `account` before they are allocated.
/// Throws kInvalidArgument for a damaged file, and kUnsupported for a type that Tenon lacks.
Tensor read_npy(ByteSource& source, const AccountRef& account);

/// Passes the tensor's .npy file to `write`, piece by piece. A type that NumPy lacks is widened, without
/// loss, to float32 or int8. Throws kUnsupported for a string that ends in NUL, which NumPy would drop.
void write_npy(const Tensor& tensor, FunctionRef<void(std::span<const std::byte>)> write);

}  // namespace tenon::core
