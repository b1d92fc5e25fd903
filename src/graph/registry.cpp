#include "graph/registry.h"

namespace tenon::core {

void Registry::add(const OperatorDefinition& definition) {
  auto& [name, gradient] = *gradients_.try_emplace(std::string(definition.name) + "Gradient").first;
  gradient = {
      name, {.domain = kTenonDomain, .inputs = {0, Arity::kMany}, .outputs = {0, Arity::kMany}}, nullptr};
  if (!definitions_.emplace(Key(definition.signature.domain, definition.name), definition).second) {
    fail(ErrorCode::kInternal, "operator {} is defined twice", definition.name);
  }
}

int Registry::newest_opset(std::string_view domain) const {
  const auto found = newest_opsets_.find(domain);
  return found == newest_opsets_.end() ? 0 : found->second;
}

const OperatorDefinition* Registry::find(std::string_view domain, std::string_view name, int opset) const {
  const auto found = definitions_.find({domain, name});
  if (found == definitions_.end()) return nullptr;
  return opset >= found->second.signature.since && opset <= newest_opset(domain) ? &found->second : nullptr;
}

}  // namespace tenon::core
