#pragma once

#include <string_view>
#include <vector>

#include "memory/allocator.h"
#include "ort/abi.h"

namespace tenon::core::ort {

// An OrtAllocator is one of Tenon's, which is checked as a handle is, or the client's own.

/// A new one of Tenon's, which charges `account` and gives its figures as statistics.
OrtAllocator* open_allocator(const AccountRef& account);

/// What draws on a client's allocator, which must outlive every block.
std::shared_ptr<Allocator> adapt(OrtAllocator* allocator);

/// The account for a tensor that the client makes with this allocator.
AccountRef account_for_tensor(OrtAllocator* allocator);

void deallocate(OrtAllocator* allocator, void* block);

/// Blocks that a call hands to its client together. They are freed unless `keep` is reached.
class ClientBlocks {
 public:
  explicit ClientBlocks(OrtAllocator* allocator) : allocator_(allocator) {}
  ~ClientBlocks();
  ClientBlocks(const ClientBlocks&) = delete;
  ClientBlocks& operator=(const ClientBlocks&) = delete;

  /// Null if `count` is 0.
  template <typename T>
  T* array(size_t count) {
    return static_cast<T*>(bytes(checked_multiply(count, sizeof(T))));
  }
  /// The text as the client reads it, with a NUL after it.
  char* string(std::string_view text);

  void keep() { blocks_.clear(); }

 private:
  void* bytes(size_t size);

  OrtAllocator* allocator_;
  std::vector<void*> blocks_;
};

/// Sets `out` to a string that the client frees with `allocator`.
void give_string(OrtAllocator* allocator, std::string_view text, char** out);

}  // namespace tenon::core::ort
