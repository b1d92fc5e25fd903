#include "memory/janitor.h"

#include <unistd.h>

#include <atomic>
#include <mutex>
#include <tuple>
#include <unordered_set>
#include <utility>

#include "base/os.h"
#include "memory/allocator.h"

namespace tenon::core {
namespace {

constexpr std::chrono::milliseconds kRoundInterval{200};

struct Watched {
  std::mutex mutex;
  std::unordered_set<IdleMemory*> all;
  std::mutex thread_mutex;
  std::unique_ptr<std::thread> latest_thread;
  pid_t threads_process = 0;
};

Watched& watched() {
  static Watched& instance = *new Watched;
  return instance;
}

/// Needs the thread's mutex. Null in a forked child, which doesn't have its parent's thread.
std::unique_ptr<std::thread> take_latest_thread() {
  if (std::exchange(watched().threads_process, getpid()) != getpid())
    std::ignore = watched().latest_thread.release();
  return std::move(watched().latest_thread);
}

enum class Duty : uint8_t { kOff, kOnRound, kAnotherRoundWanted };
std::atomic<Duty> duty{Duty::kOff};

bool sweep(Clock::time_point cutoff) {
  const std::scoped_lock lock(watched().mutex);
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
    if (sweep(Clock::now() - Janitor::kIdleTime)) continue;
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
    const std::scoped_lock lock(watched().thread_mutex);
    // Going off duty was the last thing that it did.
    if (const auto last = take_latest_thread()) last->join();
    auto next = std::make_unique<std::thread>();
    *next = os::start_thread("tenon-janitor", do_rounds);
    watched().latest_thread = std::move(next);
  } catch (...) {
    // The idle memory is bounded and counted, and the next call tries again.
    duty.store(Duty::kOff);
  }
}

void Janitor::retire() noexcept {
  sweep(Clock::time_point::max());
  std::unique_lock lock(watched().thread_mutex);
  const auto last = take_latest_thread();
  lock.unlock();
  if (last) last->join();
}

void Janitor::release_idle_under(const Account& account) noexcept {
  release_idle_if([&](const Account& payer) { return account.contains(payer); });
}

void Janitor::release_idle_on(Device device) noexcept {
  release_idle_if([&](const Account& payer) { return payer.allocator()->device() == device; });
}

}  // namespace tenon::core
