#pragma once

#include <memory>

#include "tenon/export.h"
#include "tenon/forward.h"
#include "tenon/memory_source.h"

namespace tenon {

/// Where a scope's bytes come from. Copies refer to one allocator, which is closed by close(), with the
/// scope that made it, or when no copy and no Scope that uses it is left.
class TENON_API Allocator {
 public:
  /// The CPU's default allocator, which all environments share.
  Allocator() = default;

  /// Whether it is its device's default allocator.
  bool is_default() const noexcept { return link_ == nullptr; }
  Device device() const noexcept { return device_; }
  bool is_closed() const noexcept;

  /// All zeros once the allocator is closed and nothing uses it any more.
  AllocatorStatistics statistics() const;

  /// Refuses new blocks from now on; those in use stay valid. Does nothing to a default allocator.
  void close() const noexcept;

 private:
  friend detail::Access;

  std::shared_ptr<detail::Link> link_;
  Device device_;
};

}  // namespace tenon
