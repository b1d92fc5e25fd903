#pragma once

#include <algorithm>
#include <array>
#include <initializer_list>
#include <span>

#include "base/checked.h"

namespace tenon::core {

/// The most axes that a tensor may have.
inline constexpr int kMaxRank = 12;

/// One item per axis, held inline so that shapes cost no allocation. Growing past kMaxRank throws.
template <typename T>
class AxisVector {
 public:
  using value_type = T;

  AxisVector() = default;
  AxisVector(std::initializer_list<T> items) { append(items); }
  explicit AxisVector(std::span<const T> items) { append(items); }

  static AxisVector filled(int count, T item) {
    AxisVector result;
    for (int i = 0; i < count; ++i) result.push_back(item);
    return result;
  }

  int size() const { return size_; }
  bool empty() const { return size_ == 0; }
  T* data() { return items_.data(); }
  const T* data() const { return items_.data(); }
  T* begin() { return data(); }
  T* end() { return data() + size_; }
  const T* begin() const { return data(); }
  const T* end() const { return data() + size_; }
  T& operator[](int64_t index) { return items_[index]; }
  const T& operator[](int64_t index) const { return items_[index]; }
  T& back() { return items_[size_ - 1]; }
  const T& back() const { return items_[size_ - 1]; }

  void push_back(T item) {
    if (size_ == kMaxRank) fail(ErrorCode::kUnsupported, "a tensor may have at most {} axes", kMaxRank);
    items_[size_++] = item;
  }

  void pop_back() { --size_; }

  void append(std::span<const T> items) {
    for (const T& item : items) push_back(item);
  }

  /// The items from `first` up to `last`.
  AxisVector slice(int first, int last) const { return AxisVector(std::span(data() + first, data() + last)); }

  friend bool operator==(const AxisVector& a, const AxisVector& b) {
    return std::equal(a.begin(), a.end(), b.begin(), b.end());
  }

 private:
  std::array<T, kMaxRank> items_{};
  int size_ = 0;
};

}  // namespace tenon::core
