#include "memory/allocator.h"

#include <algorithm>
#include <map>
#include <utility>

#include "memory/default_limit.h"
#include "memory/device/devices.h"
#include "memory/reserved_pool.h"
#include "memory/system_memory.h"

namespace tenon::core {

namespace {

std::shared_ptr<Accelerator> accelerator_of(const std::string& name, const MemorySource* source) {
  require(source != nullptr, "allocator {} needs a memory source", quote(name));
  return source->device().kind == Device::Kind::kCpu ? nullptr : accelerator_for(source->device());
}

}  // namespace

Allocator::Allocator(std::string name, std::shared_ptr<MemorySource> source,
                     std::shared_ptr<Accelerator> accelerator, AccountRef pool)
    : name_(std::move(name)),
      accelerator_(std::move(accelerator)),
      source_(std::move(source)),
      pool_(std::move(pool)),
      sponsor_(pool_ || !accelerator_ ? pool_ : process_account()) {}

Allocator::Allocator(const std::string& name, const std::shared_ptr<MemorySource>& source)
    : Allocator(name, source, accelerator_of(name, source.get()), nullptr) {}

const std::shared_ptr<Allocator>& Allocator::system(Device device) {
  // Never destroyed: other threads may still be running when the process exits.
  static const auto& host = *new std::shared_ptr(std::make_shared<Allocator>("default", system_memory()));
  if (device.kind == Device::Kind::kCpu) return host;
  static auto& mutex = *new std::mutex;
  static auto& others = *new std::map<Accelerator*, std::shared_ptr<Allocator>>;
  const std::shared_ptr<Accelerator>& accelerator = accelerator_for(device);
  const std::scoped_lock lock(mutex);
  std::shared_ptr<Allocator>& allocator = others[accelerator.get()];
  if (!allocator) allocator = over(accelerator);
  return allocator;
}

std::shared_ptr<Allocator> Allocator::over(std::shared_ptr<Accelerator> accelerator) {
  return std::shared_ptr<Allocator>(new Allocator("default", nullptr, std::move(accelerator), nullptr));
}

std::shared_ptr<Allocator> Allocator::reserve(const AccountRef& owner, std::string name, size_t bytes) {
  require(bytes > 0, "pool {} needs a size above 0", quote(name));
  const auto account = std::make_shared<Account>(owner, Account::Options{.noun = "pool", .name = name});
  return std::shared_ptr<Allocator>(new Allocator(std::move(name), reserved_pool(account, bytes),
                                                  owner->allocator()->accelerator_, account));
}

Device Allocator::device() const { return accelerator_ ? accelerator_->device() : Device(); }

AllocatorStatistics Allocator::statistics() const {
  return {.live_bytes = live_bytes_.load(),
          .peak_bytes = peak_bytes_.load(),
          .cached_bytes = source_ ? source_->cached_bytes() : accelerator_->heap().cached_bytes(),
          .live_blocks = live_blocks_.load(),
          .total_blocks = total_blocks_.load()};
}

void Allocator::close() {
  if (is_default()) return;
  closed_.store(true);
  if (pool_) pool_->mark_closed();
}

size_t Allocator::block_size(size_t bytes) const {
  // Far beyond any address space, and low enough that rounding can't overflow.
  constexpr size_t kLargest = size_t{1} << 62;
  require(bytes <= kLargest, "a block of {} bytes is too large", bytes);
  const size_t aligned = round_up(std::max<size_t>(bytes, 1), kBlockAlignment);
  return source_ ? std::max(aligned, source_->round_up(aligned)) : DeviceHeap::block_size(aligned);
}

void* Allocator::allocate_from_source(size_t size) {
  void* block = source_->allocate(size);
  if (block == nullptr && accelerator_) {
    Accelerator::await_all_left_behind();
    block = source_->allocate(size);
  }
  if (block == nullptr) {
    fail(ErrorCode::kOutOfMemory, "allocator {} cannot supply {}; it has {} in use", quote(name_),
         format_bytes(size), format_bytes(live_bytes_.load()));
  }
  if (reinterpret_cast<std::uintptr_t>(block) % kBlockAlignment != 0) {
    source_->deallocate(block, size);
    fail(ErrorCode::kInvalidArgument, "allocator {} returned a block that is not aligned to {} bytes",
         quote(name_), kBlockAlignment);
  }
  return block;
}

std::byte* Allocator::allocate(size_t size, const Account& payer) {
  if (is_closed()) fail(ErrorCode::kClosed, "allocator {} is closed", quote(name_));
  void* const block = source_ ? allocate_from_source(size) : accelerator_->allocate(size, payer);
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
  if (source_) {
    source_->deallocate(block, size);
  } else {
    accelerator_->deallocate(block);
  }
}

}  // namespace tenon::core
