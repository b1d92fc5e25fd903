#include <map>

#include "cli/commands.h"
#include "ops/registry.h"

namespace tenon::cli {

std::string operator_table() {
  const core::Registry& registry = core::operator_registry();
  std::map<std::string_view, std::string> names;
  for (const auto& [key, definition] : registry.all()) {
    if (key.first == core::kTenonDomain) continue;
    std::string& list = names[key.first];
    list += core::text("{}{}", list.empty() ? "" : ", ", definition.name);
    if (definition.signature.since > 1) list += core::text(" ({})", definition.signature.since);
  }
  std::string table =
      "| Domain | Newest opset | Operators, with the first opset where it isn't 1 |\n|---|---|---|\n";
  for (const auto& [domain, list] : names)
    table += core::text("| `{}` | {} | {} |\n", domain.empty() ? "ai.onnx" : domain,
                        registry.newest_opset(domain), list);
  return table;
}

}  // namespace tenon::cli
