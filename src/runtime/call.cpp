#include "runtime/call.h"

namespace tenon::core {

std::vector<Pin<ValueResource>> Call::deliver(std::vector<Value> values) const {
  std::vector<Pin<ValueResource>> delivered;
  delivered.reserve(values.size());
  try {
    for (Value& value : values) delivered.push_back(ValueResource::adopt_owned(scope_, std::move(value)));
  } catch (...) {
    for (const auto& resource : delivered) close(resource->handle());
    throw;
  }
  return delivered;
}

}  // namespace tenon::core
