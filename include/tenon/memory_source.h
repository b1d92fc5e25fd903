#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <string>

#include "tenon/export.h"

namespace tenon {

/// The limit of a scope that has none of its own.
inline constexpr std::size_t kNoLimit = std::numeric_limits<std::size_t>::max();

/// Every block starts at a multiple of this.
inline constexpr std::size_t kBlockAlignment = 64;

/// Where a block of memory lives.
struct Device {
  enum class Kind : std::uint8_t { kCpu, kCuda };

  /// An NVIDIA GPU, numbered as CUDA does.
  static constexpr Device cuda(int ordinal) { return {Kind::kCuda, ordinal}; }

  Kind kind = Kind::kCpu;
  int ordinal = 0;

  friend bool operator==(Device, Device) = default;
};

/// "cpu" or "cuda:0".
TENON_API std::string to_string(Device device);

/// What an allocator draws on. Implement it to supply Tenon's memory yourself. It is called from any
/// thread, and is destroyed once its allocator is closed and its last block has come back.
class TENON_API MemorySource {
 public:
  virtual ~MemorySource() = default;

  /// Returns `bytes` (never 0) aligned to kBlockAlignment, or null if there are none to be had.
  virtual void* allocate(std::size_t bytes) noexcept = 0;
  virtual void deallocate(void* block, std::size_t bytes) noexcept = 0;

  /// The size that a request of `bytes` really takes. That size is what is charged and asked for.
  virtual std::size_t round_up(std::size_t bytes) const noexcept { return bytes; }

  /// Bytes held for reuse and in no block.
  virtual std::size_t cached_bytes() const noexcept { return 0; }

  /// A GPU's blocks are plain device allocations. None comes back while work still uses it.
  virtual Device device() const noexcept { return {}; }
};

struct AllocatorStatistics {
  std::size_t live_bytes = 0;
  std::size_t peak_bytes = 0;
  std::size_t cached_bytes = 0;
  std::size_t live_blocks = 0;
  std::uint64_t total_blocks = 0;  ///< Blocks ever handed out.
};

}  // namespace tenon
