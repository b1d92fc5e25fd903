#pragma once

#include <condition_variable>
#include <list>
#include <mutex>

#include "base/cancellation.h"
#include "memory/account.h"
#include "tenon/run_limits.h"

namespace tenon::core {

/// Lets a model's runs in, first come first served. Thread-safe.
class Gate {
 public:
  /// The account names the model in messages.
  Gate(const RunLimits& limits, const Account& account);

  /// One run's turn.
  class Turn {
   public:
    /// Waits if it must. Throws kBusy if the queue is full, and whatever stops the run meanwhile.
    Turn(Gate& gate, const Cancellation& cancellation);
    ~Turn();
    Turn(const Turn&) = delete;
    Turn& operator=(const Turn&) = delete;

   private:
    Gate& gate_;
  };

  const RunLimits& limits() const { return limits_; }
  int running() const { return running_.load(std::memory_order_relaxed); }
  int queued() const;

 private:
  struct Waiter {
    std::condition_variable wake;
    bool has_turn = false;
  };

  void enter(const Cancellation& cancellation);
  void leave();

  const RunLimits limits_;
  const Account& account_;
  std::atomic<int> running_{0};
  mutable std::mutex mutex_;
  std::list<Waiter*> queue_;
};

}  // namespace tenon::core
