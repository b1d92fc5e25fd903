#pragma once

#include <atomic>
#include <memory>
#include <string>

#include "memory/account.h"
#include "tenon/memory_source.h"

namespace tenon::core {

class Accelerator;

/// A memory source or a device's heap, with statistics and a closed bit. Blocks keep their allocator alive,
/// so a closed one goes when its last block does. Thread-safe.
class Allocator {
 public:
  Allocator(const std::string& name, const std::shared_ptr<MemorySource>& source);

  /// The device's default allocator, which lives as long as the process. Throws like accelerator_for.
  static const std::shared_ptr<Allocator>& system(Device device = {});

  /// The default allocator of an accelerator that is not the process's own.
  static std::shared_ptr<Allocator> over(std::shared_ptr<Accelerator> accelerator);

  /// An allocator over `bytes` that are taken from `owner`'s allocator and charged to it now.
  static std::shared_ptr<Allocator> reserve(const AccountRef& owner, std::string name, size_t bytes);

  const std::string& name() const { return name_; }
  Device device() const;
  /// Null for the CPU.
  Accelerator* accelerator() const { return accelerator_.get(); }
  /// The account that doesn't pay for the blocks, nor do those above it: a pool has paid already, and the
  /// process's default limit is about the host's memory.
  const AccountRef& sponsor() const { return sponsor_; }
  bool is_default() const { return !source_ || this == system().get(); }
  bool is_closed() const { return closed_.load(); }
  AllocatorStatistics statistics() const;

  /// Refuses new blocks from now on. Does nothing to a default allocator.
  void close();

  /// The size of the block that serves a request of `bytes`.
  size_t block_size(size_t bytes) const;

  /// Takes a size from block_size. Throws kClosed, kOutOfMemory, or at a device's limit kMemoryLimit.
  std::byte* allocate(size_t size, const Account& payer);
  void deallocate(std::byte* block, size_t size) noexcept;

 private:
  Allocator(std::string name, std::shared_ptr<MemorySource> source, std::shared_ptr<Accelerator> accelerator,
            AccountRef pool);

  void* allocate_from_source(size_t size);

  const std::string name_;
  const std::shared_ptr<Accelerator> accelerator_;
  const std::shared_ptr<MemorySource> source_;  // null for the accelerator's heap
  const AccountRef pool_;
  const AccountRef sponsor_;
  std::atomic<bool> closed_{false};
  std::atomic<size_t> live_bytes_{0};
  std::atomic<size_t> peak_bytes_{0};
  std::atomic<size_t> live_blocks_{0};
  std::atomic<uint64_t> total_blocks_{0};
};

}  // namespace tenon::core
