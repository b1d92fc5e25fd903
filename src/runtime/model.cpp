#include "runtime/model.h"

#include <algorithm>
#include <map>

#include "graph/port.h"
#include "runtime/call.h"
#include "runtime/program.h"
#include "runtime/workspace_pool.h"

namespace tenon::core {
namespace {

/// The port's index. Callers mostly name ports in the model's own order, so `likely` is tried first.
int find_port(const std::vector<Port>& ports, std::string_view name, size_t likely, const char* noun) {
  if (likely < ports.size() && ports[likely].name == name) return static_cast<int>(likely);
  const auto found = std::ranges::find(ports, name, &Port::name);
  if (found != ports.end()) return static_cast<int>(found - ports.begin());
  constexpr size_t kMostListed = 20;
  std::string names;
  for (size_t i = 0; i < std::min(ports.size(), kMostListed); ++i)
    names += text("{}{}", i == 0 ? "" : ", ", quote(ports[i].name));
  fail(ErrorCode::kInvalidArgument, "the model has no {} {}; it has {}{}", noun, quote(name),
       ports.empty() ? "none" : names, ports.size() > kMostListed ? " and more" : "");
}

/// A run's inputs in the model's order, checked and pinned.
class BoundInputs {
 public:
  BoundInputs(const Scope& scope, const std::vector<Port>& ports, std::span<const NamedInput> given)
      : values_(ports.size()) {
    pins_.reserve(given.size());
    for (const auto& [name, handle] : given) {
      const int index = find_port(ports, name, pins_.size(), "input");
      if (values_[index] != nullptr)
        fail(ErrorCode::kInvalidArgument, "input {} is given twice", quote(name));
      const auto& input = pins_.emplace_back(try_pin<ValueResource>(handle));
      if (!input) fail(ErrorCode::kClosed, "input {} is closed", quote(name));
      if (input->tree() != scope.tree())
        scope.require_same_environment(*input, text("input {}", quote(name)));
      require_fits(ports[index], input->value());
      values_[index] = &input->value();
    }
    for (size_t i = 0; i < ports.size(); ++i) {
      if (values_[i] != nullptr) continue;
      if (!ports[i].is_optional)
        fail(ErrorCode::kInvalidArgument, "input {} is missing; expected {}", quote(ports[i].name), ports[i]);
      values_[i] = &nothing_;
    }
  }

  std::span<const Value* const> values() const { return values_; }

 private:
  std::vector<Pin<ValueResource>> pins_;
  std::vector<const Value*> values_;
  const Value nothing_;
};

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
  auto outputs = call.deliver(call.run([&] {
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
