#pragma once

#include <cstddef>
#include <vector>

namespace tenon::core {

/// The unused stretches of one piece of memory, handed out best fit first and merged when they come back.
/// Costs are linear in the number of holes, which stays small. Not thread-safe.
class FreeRanges {
 public:
  static constexpr std::size_t kNone = ~std::size_t{0};

  explicit FreeRanges(std::size_t capacity) : capacity_(capacity), ranges_{{0, capacity}} {}

  std::size_t capacity() const { return capacity_; }
  bool is_unused() const { return taken_ == 0; }

  /// The size of the smallest stretch that holds `bytes`, or kNone.
  std::size_t best_fit(std::size_t bytes) const;

  /// The offset of `bytes` (above 0) cut from that stretch, or kNone.
  std::size_t take(std::size_t bytes);

  void give_back(std::size_t offset, std::size_t bytes) noexcept;

 private:
  struct Range {
    std::size_t offset;
    std::size_t bytes;
  };

  std::size_t index_of_best_fit(std::size_t bytes) const;

  std::size_t capacity_;
  std::size_t taken_ = 0;
  std::vector<Range> ranges_;  // by offset
};

}  // namespace tenon::core
