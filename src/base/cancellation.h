#pragma once

#include <atomic>

#include "base/error.h"

namespace tenon::core {

/// A run's view of the flag that stops it. The flag must outlive the run.
class Cancellation {
 public:
  Cancellation() = default;
  explicit Cancellation(const std::atomic<bool>& flag) : flag_(&flag) {}

  /// Throws kCancelled once the flag is set.
  void check() const {
    if (flag_ != nullptr && flag_->load(std::memory_order_relaxed)) {
      fail(ErrorCode::kCancelled, "the run was cancelled");
    }
  }

 private:
  const std::atomic<bool>* flag_ = nullptr;
};

}  // namespace tenon::core
