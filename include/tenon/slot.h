#pragma once

#include <memory>

#include "tenon/scope.h"

namespace tenon {

/// Holds one value from step to step, such as a decoder's cache. Each value frees its predecessor, so a
/// streaming loop doesn't grow. Closing or destroying the slot frees what it holds.
class TENON_API Slot {
 public:
  /// Refers to nothing, and counts as closed.
  Slot() = default;

  /// Moves `value` in and then closes the value that was there, so a limit needs room for both. If it
  /// throws, nothing changes.
  void replace(const Value& value);

  /// False at first, and when the value has been closed or moved elsewhere.
  bool has_value() const;

  // These throw kInvalidArgument if there is none.
  Value value() const;
  Tensor tensor() const { return value().as_tensor(); }

  std::size_t live_bytes() const { return scope_.live_bytes(); }
  bool is_closed() const noexcept { return scope_.is_closed(); }
  void close() { scope_.close(); }

 private:
  friend Scope;
  struct Content;

  Value current() const;

  Scope scope_;
  std::shared_ptr<Content> content_;
};

}  // namespace tenon
