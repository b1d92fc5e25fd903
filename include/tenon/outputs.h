#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "tenon/tensor.h"

namespace tenon {

struct NamedValue {
  std::string name;
  Value value;
};

/// What a run returned, in the order asked for. A value taken from here outlives this object.
class TENON_API Outputs {
 public:
  Outputs() = default;

  // These throw kInvalidArgument, listing the names, if the run returned no such output.
  Value value(std::string_view name) const;
  Tensor tensor(std::string_view name) const;

  std::size_t size() const noexcept { return values_.size(); }
  auto begin() const noexcept { return values_.begin(); }
  auto end() const noexcept { return values_.end(); }

 private:
  friend detail::Access;

  std::vector<NamedValue> values_;
};

}  // namespace tenon
