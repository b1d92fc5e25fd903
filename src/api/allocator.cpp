#include "tenon/allocator.h"

#include "api/wrap.h"

namespace tenon {
namespace {

/// A closed allocator has no handle, but has statistics for as long as it has blocks.
struct AllocatorLink final : detail::Link {
  using Link::Link;

  std::weak_ptr<const core::Allocator> allocator;
};

}  // namespace

Allocator detail::wrap_allocator(core::Scope& owner, const LinkRef& owner_link,
                                 const std::shared_ptr<core::Allocator>& allocator) {
  const core::Handle handle = core::AllocatorResource::make(owner, allocator)->handle();
  auto link =
      std::make_shared<AllocatorLink>(handle, Link::Label{"allocator", allocator->name()}, owner_link);
  link->allocator = allocator;
  return Access::allocator(std::move(link), allocator->device());
}

bool Allocator::is_closed() const noexcept { return link_ && !link_->is_open(); }

AllocatorStatistics Allocator::statistics() const {
  if (is_default()) return detail::guarded([&] { return core::Allocator::system(device_)->statistics(); });
  const auto allocator = static_cast<const AllocatorLink&>(*link_).allocator.lock();
  return allocator ? allocator->statistics() : AllocatorStatistics{};
}

void Allocator::close() const noexcept {
  if (link_) link_->close();
}

}  // namespace tenon
