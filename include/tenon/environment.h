#pragma once

#include <string_view>

#include "tenon/environment_options.h"
#include "tenon/scope.h"

namespace tenon {

/// A root scope with a thread pool, which its models share, and a log. Closing one doesn't affect another.
class TENON_API Environment : public Scope {
 public:
  explicit Environment(const EnvironmentOptions& options = {});

  /// Threads that work on a run, its caller included.
  int threads() const;
};

/// Such as "0.1.0".
TENON_API std::string_view version() noexcept;

/// The SIMD instruction set in use: "avx512", "avx2", "neon" or "baseline".
TENON_API std::string_view instruction_set();

}  // namespace tenon
