#include "runtime/model.h"

#include <map>

#include "runtime/call.h"
#include "runtime/program.h"
#include "runtime/workspace_pool.h"

namespace tenon::core {
namespace {

/// Names two inputs that disagree on a named size, or is empty. That is allowed, but once a run has failed
/// it is the likely cause.
std::string disagreement(const std::vector<Port>& ports, std::span<const Value* const> values) {
  std::map<std::string_view, std::pair<size_t, int64_t>> first_seen;
  for (size_t i = 0; i < ports.size(); ++i) {
    const auto& declared = ports[i].shape;
    for (size_t axis = 0; values[i]->is_tensor() && declared && axis < declared->size(); ++axis) {
      const std::string& name = (*declared)[axis].name;
      const int64_t size = values[i]->tensor().dim(static_cast<int>(axis));
      const auto [other, other_size] = first_seen.try_emplace(name, i, size).first->second;
      if (name.empty() || other_size == size) continue;
      return text("{} is {} in input {} but {} in input {}", quote(name), other_size,
                  quote(ports[other].name), size, quote(ports[i].name));
    }
  }
  return "";
}

}  // namespace

std::vector<Pin<ValueResource>> Model::run(Scope& scope, std::span<const NamedInput> inputs,
                                           std::span<const std::string_view> wanted,
                                           std::span<StepProfile> profile) const {
  if (tree() != scope.tree()) scope.require_same_environment(*this, account()->title());

  const Log& log = Environment::of(scope).log();
  const Clock::time_point start = log.wants_events() ? Clock::now() : Clock::time_point();
  const BoundInputs bound(scope, info_.inputs, inputs);
  std::vector<int> chosen;
  chosen.reserve(wanted.size());
  for (const std::string_view name : wanted)
    chosen.push_back(find_port(info_.outputs, name, chosen.size(), "output"));

  const Call call(scope);
  auto outputs = deliver(scope, call.run([&] {
    return execute(bound.values(), wanted.empty() ? program_->all_outputs() : chosen, call.parallel(),
                   scope.account(), profile);
  }));
  if (log.wants_events()) log.report({Event::Kind::kRun, account()->name(), Clock::now() - start});
  return outputs;
}

std::vector<Value> Model::execute(std::span<const Value* const> inputs, std::span<const int> outputs,
                                  const Parallel& parallel, const AccountRef& results,
                                  std::span<StepProfile> profile) const {
  require(profile.empty() || profile.size() == program_->step_count(), "the profile is of another model");
  auto entry = workspaces_->take();
  std::vector<Value> values;
  try {
    values = core::execute(*program_, entry->workspaces, parallel, results, {inputs, outputs, profile});
  } catch (const Error& error) {
    const std::string hint =
        error.code() == ErrorCode::kInvalidArgument ? disagreement(info_.inputs, inputs) : "";
    if (hint.empty()) throw;
    fail(error.code(), "{}; note that {}", error.what(), hint);
  }
  workspaces_->give_back(std::move(entry));
  return values;
}

std::vector<StepProfile> Model::new_profile() const { return program_->new_profile(); }

void Model::trim() const { workspaces_->release_unused_since(Clock::time_point::max()); }

}  // namespace tenon::core
