#include "base/cancellation.h"

#include <mutex>
#include <set>

namespace tenon::core {
namespace {

struct Interrupts {
  std::mutex mutex;
  std::set<Ticket> tickets;
};

Interrupts& pending() {
  static Interrupts& instance = *new Interrupts;
  return instance;
}

// Nearly always false, which spares a check the lock.
std::atomic<bool> is_any_pending{false};

}  // namespace

void interrupt(Ticket ticket) {
  const std::scoped_lock lock(pending().mutex);
  pending().tickets.insert(ticket);
  is_any_pending = true;
}

void forget_interrupt(Ticket ticket) {
  const std::scoped_lock lock(pending().mutex);
  pending().tickets.erase(ticket);
  is_any_pending = !pending().tickets.empty();
}

void Cancellation::check_interrupt() const {
  if (!is_any_pending.load(std::memory_order_relaxed)) return;
  const std::scoped_lock lock(pending().mutex);
  if (pending().tickets.contains(ticket_)) fail(ErrorCode::kCancelled, "the run's thread was interrupted");
}

}  // namespace tenon::core
