#pragma once

#include <optional>
#include <string>

#include "tenon/model_info.h"
#include "tensor/value.h"

namespace tenon::core {

/// Thrown by a shape rule's accessors, at load only, for what only a run can tell. It ends the rule
/// quietly, and what the rule has set so far stands.
struct NotYetKnown {};

/// A size as a shape rule sees it. In a run every input's size is a number. At load it may instead be a
/// symbol, equal to other sizes with the same symbol, or unknown. Arithmetic on anything but numbers gives
/// unknown, and on numbers is checked for overflow.
class Dim {
 public:
  constexpr Dim() = default;
  constexpr Dim(int64_t number) : number_(number) {}  // NOLINT(google-explicit-constructor)

  static constexpr Dim unknown() { return symbol(-1); }
  static constexpr Dim symbol(int64_t id) {
    Dim dim;
    dim.symbol_ = id;
    return dim;
  }

  bool is_known() const { return symbol_ == 0; }
  bool is_unknown() const { return symbol_ < 0; }

  /// The number. At load, ends the rule if there is none yet.
  int64_t value() const {
    if (!is_known()) throw NotYetKnown();
    return number_;
  }

  /// Whether the two are sure to be equal.
  bool is(Dim other) const { return !is_unknown() && symbol_ == other.symbol_ && number_ == other.number_; }

  /// Whether the two are not sure to differ. Validate with this: in a run it is exact.
  bool may_be(Dim other) const { return !is_known() || !other.is_known() || number_ == other.number_; }

  friend Dim operator+(Dim a, Dim b);
  friend Dim operator-(Dim a, Dim b);
  friend Dim operator*(Dim a, Dim b);
  /// Rounds towards zero. Throws for a divisor that isn't positive.
  friend Dim operator/(Dim a, Dim b);

 private:
  int64_t number_ = 0;
  int64_t symbol_ = 0;
};

using Dims = AxisVector<Dim>;

/// "3", or "?".
std::string to_string(Dim dim);
std::string to_string(const Dims& dims);

Dims to_dims(const Shape& shape);

/// At load, ends the rule unless every size is a number.
Shape to_shape(const Dims& dims);

bool all_known(const Dims& dims);

/// Whether the two are sure to be equal.
bool same_dims(const Dims& a, const Dims& b);

/// Whether the two have one rank and no sizes that are sure to differ.
bool may_match(const Dims& a, const Dims& b);

Dim product(const Dims& dims, int first, int last);
inline Dim product(const Dims& dims) { return product(dims, 0, dims.size()); }

/// The better known of two sizes that must be equal. Throws, naming them as `what`, if they differ.
Dim unify(Dim a, Dim b, const char* what);

/// The shape that two broadcast to, as in NumPy. Throws if they don't.
Dims broadcast(const Dims& a, const Dims& b);

/// Throws, naming `shape` as `what`, unless it broadcasts to `target` without changing that.
void require_broadcasts_to(const Dims& shape, const Dims& target, const char* what);

/// What is known of a value before it is computed.
struct ValueInfo {
  /// Everything about an existing value.
  static ValueInfo of(const Value& value);

  ValueKind kind = ValueKind::kTensor;
  ElementType type = kUndefined;
  std::optional<Dims> shape;
  /// The elements of a short integer vector or scalar, which is how graphs compute shapes.
  std::optional<Dims> contents;
};

}  // namespace tenon::core
