#pragma once

#include <initializer_list>
#include <string_view>
#include <utility>
#include <vector>

#include "graph/attributes.h"

namespace tenon::core {

/// What an operator's constructor reads: the node's opset, arity and attributes. An attribute that the
/// constructor never asks for is refused, since ignoring it could give a wrong result.
class NodeSpec {
 public:
  NodeSpec(int opset, int input_count, int output_count, const Attributes& attributes)
      : opset_(opset), input_count_(input_count), output_count_(output_count), attributes_(attributes) {}

  /// The version that the model imports of the operator's domain.
  int opset() const { return opset_; }
  int input_count() const { return input_count_; }
  int output_count() const { return output_count_; }

  /// Null if absent.
  const Attribute* look_up(std::string_view name);

  /// Null if absent. T is one of Attribute's types; one of another type is an error.
  template <typename T>
  const T* find(std::string_view name) {
    const Attribute* const attribute = look_up(name);
    if (attribute == nullptr) return nullptr;
    if (const T* const value = std::get_if<T>(attribute)) return value;
    fail_type(name, *attribute, Attribute(std::in_place_type<T>));
  }

  template <typename T>
  const T& required(std::string_view name) {
    const T* const value = find<T>(name);
    if (value == nullptr) fail_missing(name);
    return *value;
  }

  template <typename T>
  T get(std::string_view name, std::type_identity_t<T> fallback = {}) {
    if (const T* const value = find<T>(name)) return *value;
    return fallback;
  }

  int64_t integer(std::string_view name, int64_t fallback) { return get<int64_t>(name, fallback); }
  float number(std::string_view name, float fallback) { return get<float>(name, fallback); }
  bool flag(std::string_view name, bool fallback) { return integer(name, fallback ? 1 : 0) != 0; }

  /// An element type given by its ONNX number.
  ElementType element_type(std::string_view name, ElementType fallback);

  /// A string that names one of `options`. The first is the default.
  template <typename Enum>
  Enum choice(std::string_view name, std::initializer_list<std::pair<std::string_view, Enum>> options) {
    std::vector<std::string_view> names;
    for (const auto& option : options) names.push_back(option.first);
    return options.begin()[choice_index(name, names)].second;
  }

  /// Those of the attributes that the node has, for an expansion to give to the node that reads them.
  Attributes pass_on(std::initializer_list<std::string_view> names);

  /// Accepts an attribute that has no bearing on the result.
  void ignore(std::string_view name) { look_up(name); }

  /// Throws kUnsupported if an attribute was never asked for.
  void require_all_read() const;

 private:
  size_t choice_index(std::string_view name, const std::vector<std::string_view>& names);
  [[noreturn]] static void fail_missing(std::string_view name);
  [[noreturn]] static void fail_type(std::string_view name, const Attribute& found, const Attribute& wanted);

  int opset_;
  int input_count_;
  int output_count_;
  const Attributes& attributes_;
  std::vector<const Attribute*> read_;
};

}  // namespace tenon::core
