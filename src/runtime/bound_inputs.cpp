#include "runtime/bound_inputs.h"

#include <algorithm>

#include "graph/port.h"

namespace tenon::core {

int find_port(const std::vector<Port>& ports, std::string_view name, size_t likely, const char* noun) {
  if (likely < ports.size() && ports[likely].name == name) return static_cast<int>(likely);
  const auto found = std::ranges::find(ports, name, &Port::name);
  if (found != ports.end()) return static_cast<int>(found - ports.begin());
  fail(ErrorCode::kInvalidArgument, "the model has no {} {}; it has {}", noun, quote(name),
       list_names(ports));
}

BoundInputs::BoundInputs(const Resource& user, const std::vector<Port>& ports,
                         std::span<const NamedInput> given, const std::vector<bool>& needed)
    : values_(ports.size()) {
  pins_.reserve(given.size());
  for (const auto& [name, handle] : given) {
    const int index = find_port(ports, name, pins_.size(), "input");
    if (values_[index] != nullptr) fail(ErrorCode::kInvalidArgument, "input {} is given twice", quote(name));
    const auto& input = pins_.emplace_back(try_pin<ValueResource>(handle));
    if (!input) fail(ErrorCode::kClosed, "input {} is closed", quote(name));
    if (input->tree() != user.tree()) user.require_same_environment(*input, text("input {}", quote(name)));
    require_fits(ports[index], input->value());
    values_[index] = &input->value();
  }
  for (size_t i = 0; i < ports.size(); ++i) {
    if (values_[i] != nullptr) continue;
    if (!ports[i].is_optional && (needed.empty() || needed[i]))
      fail(ErrorCode::kInvalidArgument, "input {} is missing; expected {}", quote(ports[i].name), ports[i]);
    values_[i] = &nothing_;
  }
}

}  // namespace tenon::core
