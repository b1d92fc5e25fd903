#pragma once

#include <memory>

#include "tenon/memory_source.h"

namespace tenon::core {

/// The most that the default allocator keeps of freed pages, for the whole process.
inline constexpr std::size_t kPageCacheBytes = std::size_t{64} << 20;

/// The default allocator's source. Small blocks come from malloc. Larger ones are mapped, so that they
/// can't be stranded in a malloc arena, and wait briefly in a bounded cache when freed.
std::shared_ptr<MemorySource> system_memory();

}  // namespace tenon::core
