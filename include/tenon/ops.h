#pragma once

#include <concepts>
#include <cstdint>
#include <limits>
#include <map>
#include <memory>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "tenon/tensor.h"

namespace tenon {

/// A tensor, or a number that takes the type of the tensor beside it. An integer type must hold it exactly.
class Operand {
 public:
  // NOLINTBEGIN(google-explicit-constructor)
  Operand(Tensor tensor) : content_(std::move(tensor)) {}
  Operand(std::floating_point auto number) : content_(static_cast<double>(number)) {}
  Operand(std::signed_integral auto number) : content_(static_cast<std::int64_t>(number)) {}
  Operand(std::unsigned_integral auto number) : content_(static_cast<std::uint64_t>(number)) {}
  // NOLINTEND(google-explicit-constructor)

 private:
  friend Ops;

  std::variant<Tensor, double, std::int64_t, std::uint64_t> content_;
};

/// An operator's attribute. ONNX's floats are single precision, so write 1e-5F.
using Attribute = std::variant<std::int64_t, float, std::string, Tensor, std::vector<std::int64_t>,
                               std::vector<float>, std::vector<std::string>>;

struct CallOptions {
  std::map<std::string, Attribute> attributes = {};
  /// Empty for the standard's operators.
  std::string domain = {};
  int output_count = 1;
};

/// The maths around a model, done by the same operators that models use. Results belong to the scope that
/// this came from. A negative axis counts from the end.
class TENON_API Ops {
 public:
  using Axes = std::vector<std::int64_t>;

  /// As the end of a slice: all that is left.
  static constexpr std::int64_t kEnd = std::numeric_limits<std::int64_t>::max();

  /// Refers to nothing, and counts as closed.
  Ops() = default;

  // These broadcast as NumPy does. Two tensors must be of one type.
  Tensor add(const Operand& a, const Operand& b) const;
  Tensor subtract(const Operand& a, const Operand& b) const;
  Tensor multiply(const Operand& a, const Operand& b) const;
  Tensor divide(const Operand& a, const Operand& b) const;
  Tensor pow(const Operand& base, const Operand& exponent) const;

  Tensor negate(const Tensor& x) const;
  Tensor abs(const Tensor& x) const;
  Tensor sqrt(const Tensor& x) const;
  Tensor exp(const Tensor& x) const;

  // With no axes these reduce all of them.
  Tensor sum(const Tensor& x, const Axes& axes = {}, bool keep_axes = false) const;
  Tensor mean(const Tensor& x, const Axes& axes = {}, bool keep_axes = false) const;
  Tensor max(const Tensor& x, const Axes& axes = {}, bool keep_axes = false) const;
  Tensor min(const Tensor& x, const Axes& axes = {}, bool keep_axes = false) const;

  // The int64 index of the first largest or smallest element along an axis.
  Tensor arg_max(const Tensor& x, std::int64_t axis = -1) const;
  Tensor arg_min(const Tensor& x, std::int64_t axis = -1) const;

  /// The mean of x [batch, length, ...] over the positions that mask [batch, length] keeps, or zeros for a
  /// row where it keeps none.
  Tensor masked_mean(const Tensor& x, const Tensor& mask) const;

  /// As NumPy's matmul.
  Tensor matmul(const Tensor& a, const Tensor& b) const;
  Tensor softmax(const Tensor& x, std::int64_t axis = -1) const;
  /// Scales to a Euclidean length of 1 along an axis. A zero vector stays zero.
  Tensor normalize(const Tensor& x, std::int64_t axis = -1) const;

  /// One size may be -1, for whatever is left. A 0 means a size of 0.
  Tensor reshape(const Tensor& x, const Shape& shape) const;
  /// With no order, reverses the axes.
  Tensor transpose(const Tensor& x, const Axes& order = {}) const;
  /// As Python's start:end:step along one axis.
  Tensor slice(const Tensor& x, std::int64_t axis, std::int64_t start, std::int64_t end = kEnd,
               std::int64_t step = 1) const;
  Tensor concat(const std::vector<Tensor>& parts, std::int64_t axis = 0) const;
  Tensor cast(const Tensor& x, ElementType type) const;

  /// Runs any operator, with the meaning it has in its domain's newest opset. A default-constructed Value
  /// stands for an optional input that is left out.
  std::vector<Value> call(const std::string& op_type, const std::vector<Value>& inputs,
                          const CallOptions& options = {}) const;

 private:
  friend detail::Access;

  Tensor arithmetic(const char* op_type, const Operand& a, const Operand& b) const;

  std::shared_ptr<detail::Link> link_;
};

}  // namespace tenon
