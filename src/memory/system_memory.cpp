#include "memory/system_memory.h"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <mutex>
#include <vector>

#include "base/checked.h"
#include "base/os.h"
#include "memory/janitor.h"
#include "memory/poison.h"

namespace tenon::core {
namespace {

constexpr size_t kSmallestMapped = size_t{64} << 10;

/// Rounding up to one of this many sizes per doubling lets near sizes share cached pages.
constexpr size_t kSizesPerDoubling = 16;

/// A fall of this much in small blocks is worth making malloc hand back its free pages.
constexpr size_t kHeapTrimBytes = size_t{16} << 20;

class SystemMemory final : public MemorySource, public IdleMemory {
 public:
  SystemMemory() {
    cache_.reserve(kPageCacheBytes / kSmallestMapped);
    Janitor::watch(*this);
  }

  size_t round_up(size_t bytes) const noexcept override {
    if (bytes < kSmallestMapped) return bytes;
    const size_t step = bytes > kPageCacheBytes ? 0 : std::bit_floor(bytes) / kSizesPerDoubling;
    return core::round_up(bytes, std::max(step, os::page_size()));
  }

  void* allocate(size_t bytes) noexcept override {
    if (bytes < kSmallestMapped) {
      void* const block = std::aligned_alloc(kBlockAlignment, bytes);
      if (block != nullptr) note_heap_growth(bytes);
      return block;
    }
    if (void* const cached = take_cached(bytes)) return cached;
    if (void* const fresh = os::map_pages(bytes)) return fresh;
    release_unused_since(Clock::time_point::max());
    return os::map_pages(bytes);
  }

  void deallocate(void* block, size_t bytes) noexcept override {
    if (bytes < kSmallestMapped) {
      std::free(block);
      heap_bytes_.fetch_sub(bytes, std::memory_order_relaxed);
      if (heap_has_shrunk()) Janitor::schedule();
    } else if (try_cache(block, bytes)) {
      Janitor::schedule();
    } else {
      os::unmap_pages(block, bytes);
    }
  }

  size_t cached_bytes() const noexcept override {
    const std::scoped_lock lock(mutex_);
    return cached_bytes_;
  }

  bool release_unused_since(Clock::time_point cutoff) noexcept override {
    if (heap_has_shrunk()) {
      heap_peak_.store(heap_bytes_.load(std::memory_order_relaxed), std::memory_order_relaxed);
      os::trim_heap();
    }
    for (;;) {
      std::unique_lock lock(mutex_);
      if (cache_.empty() || cache_.front().freed_at > cutoff) return !cache_.empty();
      const Mapping oldest = remove(cache_.begin());
      lock.unlock();
      os::unmap_pages(oldest.pages, oldest.bytes);
    }
  }

  const Account* account() const override { return nullptr; }

 private:
  struct Mapping {
    void* pages;
    size_t bytes;
    Clock::time_point freed_at;
  };

  void note_heap_growth(size_t bytes) {
    const size_t now = heap_bytes_.fetch_add(bytes, std::memory_order_relaxed) + bytes;
    // A lost update only delays a trim.
    if (now > heap_peak_.load(std::memory_order_relaxed)) heap_peak_.store(now, std::memory_order_relaxed);
  }

  bool heap_has_shrunk() const {
    return heap_peak_.load(std::memory_order_relaxed) >
           heap_bytes_.load(std::memory_order_relaxed) + kHeapTrimBytes;
  }

  Mapping remove(std::vector<Mapping>::iterator at) {
    const Mapping mapping = *at;
    cache_.erase(at);
    cached_bytes_ -= mapping.bytes;
    unpoison(mapping.pages, mapping.bytes);
    return mapping;
  }

  void* take_cached(size_t bytes) {
    const std::scoped_lock lock(mutex_);
    const auto newest =
        std::find_if(cache_.rbegin(), cache_.rend(), [&](const Mapping& m) { return m.bytes == bytes; });
    return newest == cache_.rend() ? nullptr : remove(std::next(newest).base()).pages;
  }

  bool try_cache(void* pages, size_t bytes) {
    const std::scoped_lock lock(mutex_);
    if (bytes > kPageCacheBytes - cached_bytes_) return false;
    poison(pages, bytes);
    cache_.push_back({pages, bytes, Clock::now()});
    cached_bytes_ += bytes;
    return true;
  }

  mutable std::mutex mutex_;
  std::vector<Mapping> cache_;  // oldest first
  size_t cached_bytes_ = 0;
  std::atomic<size_t> heap_bytes_{0};
  std::atomic<size_t> heap_peak_{0};
};

}  // namespace

std::shared_ptr<MemorySource> system_memory() {
  static const auto& instance = *new std::shared_ptr<MemorySource>(std::make_shared<SystemMemory>());
  return instance;
}

}  // namespace tenon::core
