#include "memory/buffer.h"

#include "memory/allocator.h"
#include "memory/poison.h"

namespace tenon::core {

BufferRef Block::make(const AccountRef& account, size_t bytes) {
  return BufferRef(new Block(account, bytes));
}

Block::Block(const AccountRef& account, size_t bytes)
    : allocator_(account->allocator()),
      capacity_(allocator_->block_size(bytes)),
      charge_(account, capacity_ + kOverhead, allocator_->sponsor()) {
  cover(allocator_->allocate(capacity_), bytes);
  poison(data() + bytes, capacity_ - bytes);
}

Block::~Block() {
  unpoison(data(), capacity_);
  allocator_->deallocate(data(), capacity_);
}

Device Block::device() const { return allocator_->device(); }

}  // namespace tenon::core
