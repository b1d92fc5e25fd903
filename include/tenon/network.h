#pragma once

#include <memory>
#include <string>
#include <vector>

#include "tenon/model_info.h"
#include "tenon/ops.h"

namespace tenon {

/// A model's graph before its training starts, to which a head and a loss can be added. Values go by their
/// names, and each call that makes one returns its name.
class TENON_API Network {
 public:
  /// What is known of a value's type and shape.
  Port describe(const std::string& value) const;

  /// A size of -1 varies.
  std::string input(const std::string& name, ElementType type, const Shape& shape) const;
  /// It is always trained.
  std::string parameter(const std::string& name, const Tensor& first_value) const;
  std::string constant(const Tensor& value) const;

  /// As Ops::call. An empty name stands for an optional input that is left out.
  std::vector<std::string> call(const std::string& op_type, const std::vector<std::string>& inputs,
                                const CallOptions& options = {}) const;

  /// x W + b along the last axis, with new parameters "<name>.weight" and "<name>.bias".
  std::string linear(const std::string& name, const std::string& x, std::int64_t outputs) const;

  /// Makes the value an output. The first call drops the model's own outputs.
  void output(const std::string& name, const std::string& value) const;

 private:
  friend detail::Access;

  std::shared_ptr<detail::Link> link_;
};

}  // namespace tenon
