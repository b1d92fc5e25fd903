#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>

#include "tenon/export.h"

namespace tenon {

enum class ErrorCode : std::uint8_t {
  kInvalidArgument,  ///< A wrong name, type, shape, index or option.
  kInvalidModel,     ///< The file is not a well-formed model or checkpoint.
  kUnsupported,      ///< Well-formed, but needs something that Tenon lacks.
  kClosed,           ///< The resource, or a scope above it, has been closed.
  kMemoryLimit,      ///< A scope's limit would be passed. The message ends with the scope tree.
  kOutOfMemory,      ///< The allocator or the operating system refused memory or a thread.
  kCancelled,        ///< The run was cancelled or interrupted.
  kIo,               ///< A file or stream could not be read or written.
  kInternal,         ///< A fault in Tenon itself.
  kDevice,           ///< A GPU, its driver or one of its libraries reported a failure.
  kNotFinite,        ///< A loss or a gradient is NaN or infinite.
  kDeadline,         ///< The run was stopped by its scope's deadline.
  kBusy,             ///< The model has as many runs, in progress and queued, as it may.
};

/// The one exception type that Tenon throws. Nothing is leaked or left half-changed by it.
class TENON_API Error : public std::runtime_error {
 public:
  Error(ErrorCode code, const std::string& message) : std::runtime_error(message), code_(code) {}

  ErrorCode code() const noexcept { return code_; }

 private:
  ErrorCode code_;
};

}  // namespace tenon
