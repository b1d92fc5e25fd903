#include "memory/reserved_pool.h"

#include <cstring>
#include <mutex>
#include <new>

#include "memory/buffer.h"
#include "memory/free_ranges.h"
#include "memory/poison.h"

namespace tenon::core {
namespace {

class ReservedPool final : public MemorySource {
 public:
  ReservedPool(const AccountRef& account, size_t bytes)
      : block_(Block::make(account, bytes, Side::kDevice)), free_(bytes), free_bytes_(bytes) {
    if (block_->accelerator() != nullptr) return;
    std::memset(block_->data(), 0, bytes);
    poison(block_->data(), bytes);
  }

  void* allocate(size_t bytes) noexcept override {
    const std::scoped_lock lock(mutex_);
    try {
      const size_t offset = free_.take(bytes);
      if (offset == FreeRanges::kNone) return nullptr;
      free_bytes_ -= bytes;
      unpoison(*block_.get(), block_->data() + offset, bytes);
      return block_->data() + offset;
    } catch (const std::bad_alloc&) {
      return nullptr;
    }
  }

  void deallocate(void* block, size_t bytes) noexcept override {
    const std::scoped_lock lock(mutex_);
    poison(*block_.get(), block, bytes);
    free_.give_back(static_cast<std::byte*>(block) - block_->data(), bytes);
    free_bytes_ += bytes;
  }

  size_t cached_bytes() const noexcept override {
    const std::scoped_lock lock(mutex_);
    return free_bytes_;
  }

  Device device() const noexcept override { return block_->as_block()->device(); }

 private:
  const BufferRef block_;
  mutable std::mutex mutex_;
  FreeRanges free_;
  size_t free_bytes_;
};

}  // namespace

std::shared_ptr<MemorySource> reserved_pool(const AccountRef& account, size_t bytes) {
  return std::make_shared<ReservedPool>(account, bytes);
}

}  // namespace tenon::core
