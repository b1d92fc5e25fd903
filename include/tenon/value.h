#pragma once

#include <cstddef>
#include <memory>

#include "tenon/element_type.h"
#include "tenon/export.h"
#include "tenon/forward.h"
#include "tenon/model_info.h"

namespace tenon {

/// An immutable tensor, sequence or map that a scope owns. Copies refer to one value, which is freed by
/// close(), with its scope, or when the last copy goes, whichever is first.
class TENON_API Value {
 public:
  /// Refers to nothing, and counts as closed.
  Value() = default;

  ValueKind kind() const;

  /// Of the tensor, a sequence's tensors, or a map's values.
  ElementType type() const;

  /// The number of a tensor's elements, a sequence's items or a map's entries.
  std::size_t size() const;

  // These throw kInvalidArgument for a value of another kind.

  /// This same value, as the tensor that it is.
  Tensor as_tensor() const;
  /// A copy in `scope` of one of a sequence's items.
  Value copy_item(Scope& scope, std::size_t index) const;
  /// Copies in `scope` of a map's keys and of its values, as vectors in matching order.
  Tensor copy_keys(Scope& scope) const;
  Tensor copy_values(Scope& scope) const;

  /// Makes `target`, of the same environment, the owner. Nothing is copied, and if it throws nothing changes.
  void move_to(Scope& target) const;

  bool is_closed() const noexcept;
  void close() const noexcept;

 private:
  friend detail::Access;

  std::shared_ptr<detail::Link> link_;
};

}  // namespace tenon
