#include "memory/buffer.h"

#include "memory/allocator.h"
#include "memory/poison.h"

namespace tenon::core {

BufferRef Block::make(const AccountRef& account, size_t bytes, Side side) {
  return BufferRef(new Block(account, bytes, side));
}

Block::Block(const AccountRef& account, size_t bytes, Side side)
    : allocator_(account->allocator(side)),
      capacity_(allocator_->block_size(bytes)),
      charge_(account, capacity_ + kOverhead, allocator_->sponsor()) {
  cover(allocator_->allocate(capacity_, *account), bytes, allocator_->accelerator());
  poison(*this, data() + bytes, capacity_ - bytes);
}

Block::~Block() {
  unpoison(*this, data(), capacity_);
  allocator_->deallocate(data(), capacity_);
}

Device Block::device() const { return allocator_->device(); }

}  // namespace tenon::core
