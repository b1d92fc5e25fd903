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

  bool is_default() const noexcept { return link_ == nullptr; }
  bool is_closed() const noexcept;

  /// All zeros once the allocator is closed and nothing uses it any more.
  AllocatorStatistics statistics() const;

  /// Refuses new blocks from now on; those in use stay valid. Does nothing to the default allocator.
  void close() const noexcept;

 private:
  friend detail::Access;

  std::shared_ptr<detail::Link> link_;
};

}  // namespace tenon
