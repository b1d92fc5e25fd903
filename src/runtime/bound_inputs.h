#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "runtime/value_resource.h"

namespace tenon::core {

struct NamedInput {
  std::string_view name;
  Handle value;
};

/// The port's index. Callers mostly name ports in the model's own order, so `likely` is tried first.
int find_port(const std::vector<Port>& ports, std::string_view name, size_t likely, const char* noun);

/// A run's inputs in the model's order, checked and pinned.
class BoundInputs {
 public:
  /// Inputs that are false in `needed`, if that isn't empty, may be left out.
  BoundInputs(const Resource& user, const std::vector<Port>& ports, std::span<const NamedInput> given,
              const std::vector<bool>& needed = {});

  std::span<const Value* const> values() const { return values_; }

 private:
  std::vector<Pin<ValueResource>> pins_;
  std::vector<const Value*> values_;
  const Value nothing_;
};

}  // namespace tenon::core
