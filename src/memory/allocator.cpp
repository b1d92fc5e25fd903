#include "memory/allocator.h"

#include <algorithm>
#include <utility>

#include "memory/reserved_pool.h"
#include "memory/system_memory.h"

namespace tenon::core {

Allocator::Allocator(std::string name, std::shared_ptr<MemorySource> source, AccountRef sponsor)
    : name_(std::move(name)), source_(std::move(source)), sponsor_(std::move(sponsor)) {
  require(source_ != nullptr, "allocator {} needs a memory source", quote(name_));
}

const std::shared_ptr<Allocator>& Allocator::system() {
  // Never destroyed: other threads may still be running when the process exits.
  static const auto& instance = *new std::shared_ptr(std::make_shared<Allocator>("default", system_memory()));
  return instance;
}

std::shared_ptr<Allocator> Allocator::reserve(const AccountRef& owner, std::string name, size_t bytes) {
  require(bytes > 0, "pool {} needs a size above 0", quote(name));
  const auto account = std::make_shared<Account>(owner, Account::Options{.noun = "pool", .name = name});
  return std::make_shared<Allocator>(std::move(name), reserved_pool(account, bytes), account);
}

AllocatorStatistics Allocator::statistics() const {
  return {.live_bytes = live_bytes_.load(),
          .peak_bytes = peak_bytes_.load(),
          .cached_bytes = source_->cached_bytes(),
          .live_blocks = live_blocks_.load(),
          .total_blocks = total_blocks_.load()};
}

void Allocator::close() {
  if (is_default()) return;
  closed_.store(true);
  if (sponsor_) sponsor_->mark_closed();
}

size_t Allocator::block_size(size_t bytes) const {
  // Far beyond any address space, and low enough that rounding can't overflow.
  constexpr size_t kLargest = size_t{1} << 62;
  require(bytes <= kLargest, "a block of {} bytes is too large", bytes);
  const size_t aligned = round_up(std::max<size_t>(bytes, 1), kBlockAlignment);
  return std::max(aligned, source_->round_up(aligned));
}

std::byte* Allocator::allocate(size_t size) {
  if (is_closed()) fail(ErrorCode::kClosed, "allocator {} is closed", quote(name_));
  void* const block = source_->allocate(size);
  if (block == nullptr) {
    fail(ErrorCode::kOutOfMemory, "allocator {} cannot supply {}; it has {} in use", quote(name_),
         format_bytes(size), format_bytes(live_bytes_.load()));
  }
  if (reinterpret_cast<std::uintptr_t>(block) % kBlockAlignment != 0) {
    source_->deallocate(block, size);
    fail(ErrorCode::kInvalidArgument, "allocator {} returned a block that is not aligned to {} bytes",
         quote(name_), kBlockAlignment);
  }
  live_blocks_.fetch_add(1, std::memory_order_relaxed);
  total_blocks_.fetch_add(1, std::memory_order_relaxed);
  const size_t live = live_bytes_.fetch_add(size, std::memory_order_relaxed) + size;
  size_t peak = peak_bytes_.load(std::memory_order_relaxed);
  while (live > peak && !peak_bytes_.compare_exchange_weak(peak, live, std::memory_order_relaxed)) {
  }
  return static_cast<std::byte*>(block);
}

void Allocator::deallocate(std::byte* block, size_t size) noexcept {
  live_blocks_.fetch_sub(1, std::memory_order_relaxed);
  live_bytes_.fetch_sub(size, std::memory_order_relaxed);
  source_->deallocate(block, size);
}

}  // namespace tenon::core
