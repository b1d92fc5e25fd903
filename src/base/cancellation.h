#pragma once

#include <atomic>
#include <cstdint>

#include "base/error.h"

namespace tenon::core {

/// Knows whether work should stop. It is asked often, and from any thread.
class Watch {
 public:
  /// Throws the reason, if there is one.
  virtual void check() const = 0;

 protected:
  ~Watch() = default;
};

/// Names one call, so that another thread can interrupt it even before it has begun.
enum class Ticket : std::uint64_t { kNone = 0 };

/// The call stops at its next check. Whoever made the ticket must forget it once the call has returned.
void interrupt(Ticket ticket);
void forget_interrupt(Ticket ticket);

/// A run's view of what stops it. The flag and the watch must outlive the run.
class Cancellation {
 public:
  Cancellation() = default;
  explicit Cancellation(const std::atomic<bool>& flag, const Watch* watch = nullptr)
      : flag_(&flag), watch_(watch) {}
  explicit Cancellation(const Watch& watch, Ticket ticket = Ticket::kNone)
      : watch_(&watch), ticket_(ticket) {}

  /// Throws kCancelled for the flag or an interrupt, and else whatever the watch throws.
  void check() const {
    if (flag_ != nullptr && flag_->load(std::memory_order_relaxed))
      fail(ErrorCode::kCancelled, "the run was cancelled");
    if (watch_ != nullptr) watch_->check();
    if (ticket_ != Ticket::kNone) check_interrupt();
  }

 private:
  void check_interrupt() const;

  const std::atomic<bool>* flag_ = nullptr;
  const Watch* watch_ = nullptr;
  Ticket ticket_ = Ticket::kNone;
};

}  // namespace tenon::core
