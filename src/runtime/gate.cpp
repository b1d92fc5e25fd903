#include "runtime/gate.h"

namespace tenon::core {
namespace {

/// A run that waits looks this often for a reason to stop.
constexpr std::chrono::milliseconds kPatience{10};

}  // namespace

Gate::Gate(const RunLimits& limits, const Account& account) : limits_(limits), account_(account) {
  require(limits.threads >= 0 && limits.concurrent_runs >= 0 && limits.queued_runs >= 0,
          "a model's limits cannot be negative, got {} threads, {} concurrent runs and {} queued runs",
          limits.threads, limits.concurrent_runs, limits.queued_runs);
}

Gate::Turn::Turn(Gate& gate, const Cancellation& cancellation) : gate_(gate) {
  cancellation.check();
  if (gate.limits_.concurrent_runs > 0) {
    gate.enter(cancellation);
  } else {
    gate.running_.fetch_add(1, std::memory_order_relaxed);
  }
}

Gate::Turn::~Turn() {
  if (gate_.limits_.concurrent_runs > 0) {
    gate_.leave();
  } else {
    gate_.running_.fetch_sub(1, std::memory_order_relaxed);
  }
}

int Gate::queued() const {
  const std::scoped_lock lock(mutex_);
  return static_cast<int>(queue_.size());
}

void Gate::enter(const Cancellation& cancellation) {
  std::unique_lock lock(mutex_);
  if (running() < limits_.concurrent_runs) {
    ++running_;
    return;
  }
  if (std::ssize(queue_) >= limits_.queued_runs)
    fail(ErrorCode::kBusy, "{} is busy, with {} running and {} queued", account_.title(), running(),
         queue_.size());
  Waiter self;
  const auto place = queue_.insert(queue_.end(), &self);
  try {
    while (!self.wake.wait_for(lock, kPatience, [&] { return self.has_turn; })) cancellation.check();
  } catch (...) {
    queue_.erase(place);
    throw;
  }
}

// The turn passes straight to the next, so that a newcomer can't overtake it.
void Gate::leave() {
  const std::scoped_lock lock(mutex_);
  if (queue_.empty()) {
    --running_;
    return;
  }
  queue_.front()->has_turn = true;
  queue_.front()->wake.notify_one();
  queue_.pop_front();
}

}  // namespace tenon::core
