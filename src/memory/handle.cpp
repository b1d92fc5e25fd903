#include "memory/handle.h"

#include <array>
#include <atomic>
#include <mutex>

#include "memory/resource.h"

namespace tenon::core {
namespace {

// A handle is generation:32, kind:4, slot:28. A slot's word is generation:32, kind:4, open:1, pins:27,
// so that one comparison checks both the generation and the kind.
constexpr int kKindShift = 28;
constexpr int kGenerationShift = 32;
constexpr uint64_t kIndexMask = (uint64_t{1} << kKindShift) - 1;
constexpr uint64_t kOpen = uint64_t{1} << (kKindShift - 1);
constexpr uint64_t kPinMask = kOpen - 1;
constexpr uint64_t kLastGeneration = 0xFFFF'FFFF;

constexpr uint64_t kSlotsPerPage = uint64_t{1} << 12;
constexpr uint32_t kNoSlot = ~uint32_t{0};

struct Slot {
  std::atomic<uint64_t> word{0};
  Resource* resource = nullptr;
  uint32_t next_free = kNoSlot;
};

// Pages are never freed or moved, so a stale handle can always be looked up without a lock.
std::array<std::atomic<Slot*>, (kIndexMask + 1) / kSlotsPerPage> pages;
std::mutex free_list_mutex;
uint32_t first_free = kNoSlot;
uint32_t slots_made = 0;

uint64_t bits(Handle handle) { return static_cast<uint64_t>(handle); }

Slot* slot_at(uint64_t index) {
  Slot* const page = pages[index / kSlotsPerPage].load(std::memory_order_acquire);
  return page == nullptr ? nullptr : page + index % kSlotsPerPage;
}

bool names_open_resource(uint64_t word, Handle handle) {
  return (word & ~kPinMask) == ((bits(handle) & ~kIndexMask) | kOpen);
}

uint32_t take_slot() {
  const std::scoped_lock lock(free_list_mutex);
  if (first_free != kNoSlot) return std::exchange(first_free, slot_at(first_free)->next_free);
  if (slots_made > kIndexMask) fail(ErrorCode::kOutOfMemory, "{} resources are open at once", slots_made);
  if (slots_made % kSlotsPerPage == 0) {
    pages[slots_made / kSlotsPerPage].store(new Slot[kSlotsPerPage], std::memory_order_release);
  }
  return slots_made++;
}

/// Adds a pin and clears `bits_to_clear`, in one step and only if the resource is open.
Resource* pin_if_open(Handle handle, uint64_t bits_to_clear) {
  Slot* const slot = slot_at(bits(handle) & kIndexMask);
  if (slot == nullptr) return nullptr;
  uint64_t word = slot->word.load(std::memory_order_acquire);
  do {
    if (!names_open_resource(word, handle)) return nullptr;
  } while (!slot->word.compare_exchange_weak(word, (word + 1) & ~bits_to_clear, std::memory_order_acq_rel));
  return slot->resource;
}

}  // namespace

void HandleTable::insert(std::unique_ptr<Resource> resource) {
  const uint32_t index = take_slot();
  Slot& slot = *slot_at(index);
  const uint64_t generation = (slot.word.load(std::memory_order_relaxed) >> kGenerationShift) + 1;
  const uint64_t identity = generation << kGenerationShift | static_cast<uint64_t>(resource->kind_)
                                                                 << kKindShift;
  resource->handle_ = static_cast<Handle>(identity | index);
  slot.resource = resource.release();
  slot.word.store(identity | kOpen | 1, std::memory_order_release);
}

Resource* HandleTable::try_pin(Handle handle, ResourceKind kind) noexcept {
  const uint64_t named_kind = static_cast<uint32_t>(bits(handle)) >> kKindShift;
  return named_kind == static_cast<uint64_t>(kind) ? pin_if_open(handle, 0) : nullptr;
}

Resource* HandleTable::try_close(Handle handle) noexcept { return pin_if_open(handle, kOpen); }

void HandleTable::unpin(Handle handle) noexcept {
  const auto index = static_cast<uint32_t>(bits(handle) & kIndexMask);
  Slot& slot = *slot_at(index);
  const uint64_t word = slot.word.fetch_sub(1, std::memory_order_acq_rel) - 1;
  if ((word & (kOpen | kPinMask)) != 0) return;
  delete std::exchange(slot.resource, nullptr);
  // A slot that has used up its generations is retired, so no handle ever names two resources.
  if (word >> kGenerationShift == kLastGeneration) return;
  const std::scoped_lock lock(free_list_mutex);
  slot.next_free = std::exchange(first_free, index);
}

bool HandleTable::is_open(Handle handle) noexcept {
  const Slot* const slot = slot_at(bits(handle) & kIndexMask);
  return slot != nullptr && names_open_resource(slot->word.load(std::memory_order_acquire), handle);
}

void fail_closed(ResourceKind kind) {
  constexpr std::array kNouns = {"",           "scope",   "tensor",     "model",         "allocator",
                                 "attachment", "trainer", "checkpoint", "prepared call", "object"};
  fail(ErrorCode::kClosed, "the {} is closed", kNouns.at(static_cast<size_t>(kind)));
}

}  // namespace tenon::core
