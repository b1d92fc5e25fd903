#pragma once

#include <concepts>
#include <ranges>
#include <span>
#include <string>
#include <vector>

#include "tenon/value.h"

namespace tenon {

/// A C++ type that tensors hold as it is: float, double, bool and the fixed-width integers.
template <typename T>
concept Element = kElementTypeOf<T> != ElementType::kUndefined && kElementTypeOf<T> != ElementType::kString;

/// A vector, array or span of elements.
template <typename Range>
concept Elements = std::ranges::contiguous_range<Range> && Element<std::ranges::range_value_t<Range>>;

/// A dense row-major array. Elements leave by copy, so nothing can point into a tensor that has been closed.
/// A copy to another type than the tensor's own throws kInvalidArgument: convert with Ops::cast.
class TENON_API Tensor : public Value {
 public:
  Shape shape() const;

  /// `target` must have exactly size() elements.
  template <Elements Range>
  void copy_to(Range&& target) const {
    copy_out(kElementTypeOf<std::ranges::range_value_t<Range>>, std::as_writable_bytes(std::span(target)));
  }

  /// For any type but string, such as those that C++ lacks. `target` must fit exactly.
  void copy_bytes_to(std::span<std::byte> target) const;

  template <Element T>
  std::vector<T> to_vector() const {
    // A vector<bool> has no array to copy into.
    std::vector<std::conditional_t<std::same_as<T, bool>, std::uint8_t, T>> elements(size());
    copy_out(kElementTypeOf<T>, std::as_writable_bytes(std::span(elements)));
    if constexpr (std::same_as<T, bool>) {
      return {elements.begin(), elements.end()};
    } else {
      return elements;
    }
  }

  std::vector<std::string> to_strings() const;

  /// The element of a tensor that has just one.
  template <Element T>
  T item() const {
    T element{};
    copy_to(std::span(&element, 1));
    return element;
  }

 private:
  void copy_out(ElementType type, std::span<std::byte> target) const;
};

}  // namespace tenon
