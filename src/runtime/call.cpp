#include "runtime/call.h"

namespace tenon::core {

std::vector<Pin<ValueResource>> deliver(Scope& scope, std::vector<Value> values) {
  std::vector<Pin<ValueResource>> delivered;
  delivered.reserve(values.size());
  try {
    for (Value& value : values) delivered.push_back(ValueResource::adopt_owned(scope, std::move(value)));
  } catch (...) {
    for (const auto& resource : delivered) close(resource->handle());
    throw;
  }
  return delivered;
}

}  // namespace tenon::core
