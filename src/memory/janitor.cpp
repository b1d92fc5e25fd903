#include "memory/janitor.h"

#include <atomic>
#include <mutex>
#include <unordered_set>

#include "base/os.h"
#include "memory/allocator.h"

namespace tenon::core {
namespace {

constexpr std::chrono::milliseconds kRoundInterval{200};

struct Watched {
  std::mutex mutex;
  std::unordered_set<IdleMemory*> all;
};

Watched& watched() {
  static Watched& instance = *new Watched;
  return instance;
}

enum class Duty : uint8_t { kOff, kOnRound, kAnotherRoundWanted };
std::atomic<Duty> duty{Duty::kOff};

bool sweep() {
  const std::scoped_lock lock(watched().mutex);
  const Clock::time_point cutoff = Clock::now() - Janitor::kIdleTime;
  bool any_left = false;
  for (IdleMemory* memory : watched().all) any_left |= memory->release_unused_since(cutoff);
  return any_left;
}

template <typename Predicate>
void release_idle_if(const Predicate& is_chosen) {
  const std::scoped_lock lock(watched().mutex);
  for (IdleMemory* memory : watched().all) {
    if (memory->account() != nullptr && is_chosen(*memory->account()))
      memory->release_unused_since(Clock::time_point::max());
  }
}

void do_rounds() {
  for (;;) {
    std::this_thread::sleep_for(kRoundInterval);
    duty.store(Duty::kOnRound);
    if (sweep()) continue;
    // Fails if memory became idle during the sweep, behind its back.
    if (Duty on_round = Duty::kOnRound; duty.compare_exchange_strong(on_round, Duty::kOff)) return;
  }
}

}  // namespace

void Janitor::watch(IdleMemory& memory) {
  const std::scoped_lock lock(watched().mutex);
  watched().all.insert(&memory);
}

void Janitor::forget(IdleMemory& memory) noexcept {
  const std::scoped_lock lock(watched().mutex);
  watched().all.erase(&memory);
}

void Janitor::schedule() noexcept {
  if (duty.load() == Duty::kAnotherRoundWanted) return;
  if (duty.exchange(Duty::kAnotherRoundWanted) != Duty::kOff) return;
  try {
    os::start_thread("tenon-janitor", do_rounds).detach();
  } catch (...) {
    // The idle memory is bounded and counted, and the next call tries again.
    duty.store(Duty::kOff);
  }
}

void Janitor::release_idle_under(const Account& account) noexcept {
  release_idle_if([&](const Account& payer) { return account.contains(payer); });
}

void Janitor::release_idle_on(Device device) noexcept {
  release_idle_if([&](const Account& payer) { return payer.allocator()->device() == device; });
}

}  // namespace tenon::core
