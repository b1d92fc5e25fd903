#pragma once

#include <array>
#include <set>
#include <string>

#include "cases/case.h"
#include "memory/scope.h"

namespace tenon::test {

struct Outcome {
  /// From best to worst.
  enum class Kind : uint8_t {
    kPassed,
    kRefused,    ///< With kUnsupported.
    kDisagrees,  ///< Other outputs than the case's, or an error where it has none or the reverse.
    kBroken,     ///< Wrong whatever the case expects: a leak, an internal error, unsteady bits.
  };

  Kind kind = Kind::kPassed;
  std::string detail;
  std::set<std::string> on_device;  ///< The operators of the steps that were.
};

/// Runs each case with and without optimization, on one thread and on two.
class Runner {
 public:
  explicit Runner(Device device);
  ~Runner();

  /// The worst outcome of all those runs.
  Outcome run(const Case& test_case, bool only_optimized = false) const;

 private:
  Device device_;
  std::array<core::Pin<core::Scope>, 2> environments_;
};

}  // namespace tenon::test
