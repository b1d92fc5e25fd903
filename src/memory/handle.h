#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <utility>

namespace tenon::core {

class Resource;

enum class ResourceKind : std::uint8_t {
  kScope = 1,
  kValue,
  kModel,
  kAllocator,
  kAttachment,
  kTrainer,
  kCheckpoint,
  kPreparedCall,
  kForeign,  ///< An object of another library's interface, which that front tells apart itself.
};

/// What fronts hold in place of a pointer: a slot, a kind and a generation. Any 64 bits are safe to pass
/// as one. Those that don't name an open resource, 0 among them, count as closed.
enum class Handle : std::uint64_t { kNull = 0 };

/// The process-wide table behind handles. One atomic word per slot holds the generation, a closed bit and
/// the number of pins. A resource is destroyed by whoever drops the last pin after it is closed.
class HandleTable {
 public:
  /// Enters the resource, open and with one pin for the caller.
  static void insert(std::unique_ptr<Resource> resource);

  /// The resource with one more pin, or null if it is closed or of another kind.
  static Resource* try_pin(Handle handle, ResourceKind kind) noexcept;
  static void unpin(Handle handle) noexcept;

  /// Sets the closed bit and adds a pin. Only the first caller gets the resource; others get null.
  static Resource* try_close(Handle handle) noexcept;

  static bool is_open(Handle handle) noexcept;
};

/// Keeps a resource's memory alive during a call, even if it is closed meanwhile. It doesn't own the
/// resource: dropping a pin leaves it open.
template <typename T>
class Pin {
 public:
  Pin() = default;
  /// Takes over a pin that is already counted.
  explicit Pin(T* pinned) : resource_(pinned) {}
  Pin(Pin&& other) noexcept : resource_(std::exchange(other.resource_, nullptr)) {}
  Pin& operator=(Pin&& other) noexcept {
    std::swap(resource_, other.resource_);
    return *this;
  }
  ~Pin() {
    if (resource_ != nullptr) HandleTable::unpin(resource_->handle());
  }

  T& operator*() const { return *resource_; }
  T* operator->() const { return resource_; }
  explicit operator bool() const { return resource_ != nullptr; }

 private:
  T* resource_ = nullptr;
};

[[noreturn]] void fail_closed(ResourceKind kind);

/// Empty if the handle is closed.
template <typename T>
Pin<T> try_pin(Handle handle) noexcept {
  return Pin<T>(static_cast<T*>(HandleTable::try_pin(handle, T::kKind)));
}

/// Throws kClosed. A closed resource is gone, so it is for the front to add its name and the cause.
template <typename T>
Pin<T> pin(Handle handle) {
  Pin<T> pinned = try_pin<T>(handle);
  if (!pinned) fail_closed(T::kKind);
  return pinned;
}

}  // namespace tenon::core
