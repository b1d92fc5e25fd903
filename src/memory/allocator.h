#pragma once

#include <atomic>
#include <memory>
#include <string>

#include "memory/account.h"
#include "tenon/memory_source.h"

namespace tenon::core {

/// A memory source with statistics and a closed bit. Blocks keep their allocator alive, so a closed one
/// goes when its last block does. Thread-safe.
class Allocator {
 public:
  /// `sponsor` is the account that has already paid for the source's memory, if any.
  Allocator(std::string name, std::shared_ptr<MemorySource> source, AccountRef sponsor = nullptr);

  /// The CPU's default allocator, which lives as long as the process.
  static const std::shared_ptr<Allocator>& system();

  /// An allocator over `bytes` that are taken from `owner`'s allocator and charged to it now.
  static std::shared_ptr<Allocator> reserve(const AccountRef& owner, std::string name, size_t bytes);

  const std::string& name() const { return name_; }
  Device device() const { return source_->device(); }
  const AccountRef& sponsor() const { return sponsor_; }
  bool is_default() const { return this == system().get(); }
  bool is_closed() const { return closed_.load(); }
  AllocatorStatistics statistics() const;

  /// Refuses new blocks from now on. Does nothing to the default allocator.
  void close();

  /// The size of the block that serves a request of `bytes`.
  size_t block_size(size_t bytes) const;

  /// Takes a size from block_size. Throws kClosed or kOutOfMemory.
  std::byte* allocate(size_t size);
  void deallocate(std::byte* block, size_t size) noexcept;

 private:
  const std::string name_;
  const std::shared_ptr<MemorySource> source_;
  const AccountRef sponsor_;
  std::atomic<bool> closed_{false};
  std::atomic<size_t> live_bytes_{0};
  std::atomic<size_t> peak_bytes_{0};
  std::atomic<size_t> live_blocks_{0};
  std::atomic<uint64_t> total_blocks_{0};
};

}  // namespace tenon::core
