#pragma once

#include <atomic>
#include <chrono>
#include <memory>
#include <mutex>
#include <span>
#include <string>

#include "base/cancellation.h"
#include "base/checked.h"
#include "tenon/memory_source.h"

namespace tenon::core {

class Accelerator;
class Allocator;
class Log;

/// Where a block is. An account on a device has host memory too, for strings, records and the CPU's steps.
enum class Side : uint8_t { kHost, kDevice };

/// The byte count of a scope, model or pool, which includes all that is below it. An account outlives
/// its owner's close for as long as anything is charged to it. All methods are thread-safe.
class Account final : public Watch {
 public:
  /// Deeper trees are refused, which bounds every walk and recursion over them.
  static constexpr int kMaxDepth = 64;

  struct Options {
    const char* noun = "scope";
    std::string name;
    size_t limit = kNoLimit;
    std::shared_ptr<Allocator> allocator;  ///< Null for the parent's, or at a root for the default one.
    std::shared_ptr<const Log> log;        ///< Hears of refusals. Null for the parent's.
  };

  Account(std::shared_ptr<Account> parent, Options options);
  ~Account();
  Account(const Account&) = delete;
  Account& operator=(const Account&) = delete;

  const std::string& name() const { return options_.name; }
  /// Such as `scope "request"`.
  std::string title() const;
  size_t limit() const { return options_.limit; }
  /// The least of its own and those above it.
  size_t tightest_limit() const { return parent_ ? std::min(limit(), parent_->tightest_limit()) : limit(); }
  size_t live_bytes() const { return live_.load(std::memory_order_relaxed); }
  size_t peak_bytes() const { return peak_.load(std::memory_order_relaxed); }
  /// The one that decides the account's device.
  const std::shared_ptr<Allocator>& allocator() const { return options_.allocator; }
  const std::shared_ptr<Allocator>& allocator(Side side) const {
    return side == Side::kHost ? host_allocator_ : allocator();
  }
  /// Null for the CPU.
  Accelerator* accelerator() const;
  const Account& root() const { return parent_ ? parent_->root() : *this; }

  /// Whether `other` is this account or one below it.
  bool contains(const Account& other) const;

  /// Set when the owner is closed. It cancels the runs that work for it.
  const std::atomic<bool>& closed() const { return closed_; }
  void mark_closed() { closed_.store(true); }

  // These stop the runs that work for this account or one below it, now and later.
  void cancel() { is_cancelled_ = true; }
  /// Replaces an earlier one.
  void set_deadline(std::chrono::nanoseconds from_now);

  /// Throws kClosed, kCancelled or kDeadline.
  void check() const override;

  void count_tensors(int change) { tensors_.fetch_add(change, std::memory_order_relaxed); }

  /// This account and those below it, a line each and the largest first. Long lists are summed up.
  std::string dump() const;

  /// Throws kMemoryLimit, for a request that `holder` has no room for. The message ends with `shown`'s dump.
  [[noreturn]] void refuse(size_t bytes, std::string_view holder, size_t limit, size_t held,
                           const Account& shown) const;

 private:
  friend class Charge;

  // These act on the accounts from this one upwards, stopping before the first that contains
  // `covered` or `also_covered`: it counts the bytes already. Either may be null.
  void add(size_t bytes, const Account* covered, const Account* also_covered = nullptr);
  void remove(size_t bytes, const Account* covered, const Account* also_covered = nullptr) noexcept;

  const Account* first_containing(const Account* one, const Account* other) const;
  const Account* try_add(size_t bytes, const Account* stop);
  bool try_add_here(size_t bytes);
  void subtract(size_t bytes, const Account* stop) noexcept;
  void dump_into(std::string& out, int indent, int& lines_left) const;

  const std::shared_ptr<Account> parent_;
  const int depth_;
  Options options_;
  std::shared_ptr<Allocator> host_allocator_;
  std::atomic<size_t> live_{0};
  std::atomic<size_t> peak_{0};
  std::atomic<int64_t> tensors_{0};
  std::atomic<bool> closed_{false};
  std::atomic<bool> is_cancelled_{false};
  std::atomic<std::chrono::steady_clock::time_point> deadline_{std::chrono::steady_clock::time_point::max()};

  // The children, listed only for dumps. A parent's mutex guards its children's links.
  mutable std::mutex children_mutex_;
  Account* first_child_ = nullptr;
  Account* previous_ = nullptr;
  Account* next_ = nullptr;
};

using AccountRef = std::shared_ptr<Account>;

/// Bytes counted against an account for as long as this object lives. Not thread-safe.
class Charge {
 public:
  Charge() = default;

  /// Throws kMemoryLimit, having changed nothing. If the bytes come out of a reservation, `sponsor` is the
  /// account that paid for it: accounts that contain the sponsor aren't charged a second time.
  explicit Charge(AccountRef account, size_t bytes = 0, AccountRef sponsor = nullptr);
  ~Charge();
  Charge(Charge&& other) noexcept;
  Charge& operator=(Charge&& other) noexcept;

  const AccountRef& account() const { return account_; }
  size_t bytes() const { return bytes_; }

  void grow(size_t bytes);
  void shrink(size_t bytes) noexcept;

  /// Moves all the charges to `target`, or none if a limit or `commit` throws. Accounts above both
  /// ends are left alone, so a move within a full tree succeeds.
  template <typename Commit>
  static void move_all(std::span<Charge* const> charges, const AccountRef& target, const Commit& commit) {
    size_t reserved = 0;
    try {
      for (; reserved < charges.size(); ++reserved) charges[reserved]->reserve_in(*target);
      commit();
    } catch (...) {
      for (const Charge* charge : charges.first(reserved)) charge->cancel_in(*target);
      throw;
    }
    for (Charge* charge : charges) charge->settle_in(target);
  }

 private:
  void reserve_in(Account& target) const;
  void cancel_in(Account& target) const noexcept;
  void settle_in(const AccountRef& target) noexcept;

  AccountRef account_;
  AccountRef sponsor_;
  size_t bytes_ = 0;
};

}  // namespace tenon::core
