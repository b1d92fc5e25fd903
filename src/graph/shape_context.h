#pragma once

#include <initializer_list>
#include <span>

#include "graph/dim.h"

namespace tenon::core {

/// What a shape rule sees, at load and again in every run. Write a rule as if everything were known: at
/// load, an accessor that can't answer ends the rule, and what has been set so far stands. So set output
/// types first, and ask for sizes before elements.
///
/// An accessor throws kInvalidArgument if its input is absent or of the wrong kind.
class ShapeContext {
 public:
  /// A null value is absent or, at load, not constant. `infos` is empty in a run, and at load is null for
  /// the absent inputs.
  ShapeContext(std::span<const Value* const> values, std::span<const ValueInfo* const> infos,
               std::span<ValueInfo> outputs)
      : values_(values), infos_(infos), outputs_(outputs) {}

  int input_count() const { return static_cast<int>(values_.size()); }
  int output_count() const { return static_cast<int>(outputs_.size()); }
  bool has_input(int input) const;

  /// Whatever is known of an input of any kind. Never ends the rule.
  ValueInfo info(int input) const;

  /// A tensor's element type.
  ElementType type(int input) const;
  ElementType type(int input, TypeSet allowed) const;

  /// The type shared by those of `inputs` that are present, or by all inputs if none are listed.
  ElementType common_type(std::initializer_list<int> inputs, TypeSet allowed) const;
  ElementType common_type(std::initializer_list<int> inputs = {}) const;

  Dims shape(int input) const;
  /// The shape of an input that must have this rank.
  Dims shape(int input, int rank) const;
  void require_shape(int input, const Dims& expected) const;

  /// The input itself, for a rule that depends on elements.
  const Value& value(int input) const;
  const Tensor& tensor(int input) const { return value(input).tensor(); }

  /// The elements of an int32 or int64 vector or scalar with one entry per axis, such as a target shape.
  Dims dims(int input) const;
  Shape ints(int input) const { return to_shape(dims(input)); }

  /// The one element of an int32 or int64 tensor.
  Dim integer(int input) const;

  /// The one element of a tensor of any numeric type.
  double number(int input) const;

  // Outputs that the node doesn't have are ignored.
  void set_type(int output, ElementType type);
  /// In a run, a size may be left unknown only if `run` gives the shape itself.
  void set_shape(int output, const Dims& shape);
  void set_info(int output, const ValueInfo& info);
  /// Gives the output the type and shape of an input.
  void set_like(int output, int input);

  /// At load, what is known of the elements of a short integer vector or scalar; otherwise null. An operator
  /// that graphs use to compute shapes passes these on, so that later rules know more.
  const Dims* contents(int input) const;
  void set_contents(int output, const Dims& contents);

 private:
  void require_present(int input) const;

  std::span<const Value* const> values_;
  std::span<const ValueInfo* const> infos_;
  std::span<ValueInfo> outputs_;
};

}  // namespace tenon::core
