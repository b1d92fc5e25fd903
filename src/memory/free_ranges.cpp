#include "memory/free_ranges.h"

#include <algorithm>

namespace tenon::core {

std::size_t FreeRanges::index_of_best_fit(std::size_t bytes) const {
  std::size_t best = kNone;
  for (std::size_t i = 0; i < ranges_.size(); ++i) {
    if (ranges_[i].bytes == bytes) return i;
    if (ranges_[i].bytes > bytes && (best == kNone || ranges_[i].bytes < ranges_[best].bytes)) best = i;
  }
  return best;
}

std::size_t FreeRanges::best_fit(std::size_t bytes) const {
  const std::size_t index = index_of_best_fit(bytes);
  return index == kNone ? kNone : ranges_[index].bytes;
}

std::size_t FreeRanges::take(std::size_t bytes) {
  // There is at most one more hole than pieces taken. Room for them now means give_back can't fail.
  if (ranges_.capacity() < taken_ + 2) ranges_.reserve(2 * (taken_ + 2));
  const std::size_t index = index_of_best_fit(bytes);
  if (index == kNone) return kNone;
  Range& range = ranges_[index];
  const std::size_t offset = range.offset;
  range = {offset + bytes, range.bytes - bytes};
  if (range.bytes == 0) ranges_.erase(ranges_.begin() + static_cast<std::ptrdiff_t>(index));
  ++taken_;
  return offset;
}

void FreeRanges::give_back(std::size_t offset, std::size_t bytes) noexcept {
  --taken_;
  auto after = std::partition_point(ranges_.begin(), ranges_.end(),
                                    [&](const Range& range) { return range.offset < offset; });
  if (after != ranges_.end() && after->offset == offset + bytes) {
    bytes += after->bytes;
    after = ranges_.erase(after);
  }
  if (after != ranges_.begin() && after[-1].offset + after[-1].bytes == offset) {
    after[-1].bytes += bytes;
  } else {
    ranges_.insert(after, {offset, bytes});
  }
}

}  // namespace tenon::core
