#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "memory/janitor.h"
#include "runtime/execution.h"

namespace tenon::core {

/// A model's idle workspaces. They belong to no thread, so memory follows the number of runs at once and not
/// the number of callers. Thread-safe.
class WorkspacePool final : public IdleMemory {
 public:
  struct Entry {
    explicit Entry(const AccountRef& account) : workspaces(account) {}

    Workspaces workspaces;
    /// When a run last needed most of the workspace. One that only small runs use counts as idle too, or
    /// steady traffic would keep the memory of one large batch for ever.
    Clock::time_point last_needed;
  };

  explicit WorkspacePool(AccountRef account);
  ~WorkspacePool();
  WorkspacePool(const WorkspacePool&) = delete;
  WorkspacePool& operator=(const WorkspacePool&) = delete;

  std::unique_ptr<Entry> take();

  /// After a run that succeeded. One that failed drops its entry, and so leaves no bytes behind.
  void give_back(std::unique_ptr<Entry> entry);

  bool release_unused_since(Clock::time_point cutoff) noexcept override;
  const Account* account() const override { return account_.get(); }

 private:
  const AccountRef account_;
  std::mutex mutex_;
  std::vector<std::unique_ptr<Entry>> idle_;
};

}  // namespace tenon::core
