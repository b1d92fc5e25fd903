#pragma once

#include <chrono>

#include "tenon/memory_source.h"

namespace tenon::core {

class Account;

using Clock = std::chrono::steady_clock;

/// Memory kept only because it may be wanted again soon.
class IdleMemory {
 public:
  /// Frees what was last used before `cutoff`, and returns whether any is left. Called from any thread.
  virtual bool release_unused_since(Clock::time_point cutoff) noexcept = 0;

  /// The account that the memory is charged to, or null.
  virtual const Account* account() const = 0;

 protected:
  ~IdleMemory() = default;
};

/// Gives idle memory back. Its one thread exists only while there is some, so an idle process has no
/// wake-ups and no thread left over.
class Janitor {
 public:
  /// How long a workspace, and after it a cached page, is kept unused.
  static constexpr std::chrono::milliseconds kIdleTime{400};

  static void watch(IdleMemory& memory);

  /// On return the janitor is not using `memory` and never will.
  static void forget(IdleMemory& memory) noexcept;

  /// Call after memory has become idle. Cheap when the janitor is already on its round.
  static void schedule() noexcept;

  /// Frees all idle memory and waits for the thread to end, so that the code can be unloaded.
  static void retire() noexcept;

  /// Frees, now, the idle memory that counts against `account`.
  static void release_idle_under(const Account& account) noexcept;
  /// The same for the accounts on a device.
  static void release_idle_on(Device device) noexcept;
};

}  // namespace tenon::core
