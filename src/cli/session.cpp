#include "cli/session.h"

#include <algorithm>
#include <map>

#include "formats/npy.h"
#include "memory/device/devices.h"
#include "runtime/environment.h"

namespace tenon::cli {

using core::quote;
using core::require;

namespace {

std::string list_names(const std::vector<Port>& ports) {
  std::string names;
  for (const Port& port : ports) names += (names.empty() ? "" : ", ") + quote(port.name);
  return names.empty() ? "none" : names;
}

}  // namespace

Session::Root::Root(const Options& options)
    : scope(core::Environment::open(
          {.name = "tenon",
           .memory_limit = options.memory_limit.empty() ? kNoLimit : core::parse_bytes(options.memory_limit),
           .threads = options.threads})) {}

Session::Root::~Root() { core::close(scope->handle()); }

Session::Session(const Options& options)
    : root_(options),
      device_(core::parse_device(options.device)),
      output_names_(options.outputs.begin(), options.outputs.end()) {
  core::Scope& root = *root_.scope;
  if (device_ != Device()) on_device_ = root.new_child({.name = to_string(device_), .device = device_});
  core::Scope& home = on_device_ ? *on_device_ : root;
  const Clock::time_point start = Clock::now();
  model_ = core::Model::load(home, options.model,
                             {.optimize = !options.no_optimize, .precision = options.precision});
  load_milliseconds_ = milliseconds(Clock::now() - start);
  after_load_ = {.loaded = root.account()->live_bytes(), .load_peak = root.account()->peak_bytes()};

  if (output_names_.empty()) {
    for (const Port& port : model_->info().outputs) output_names_.push_back(port.name);
  }
  request_ = home.new_child({.name = "inputs and outputs"});
  for (const std::string& argument : options.input_files) read_input(argument);
}

int Session::threads() const { return core::Environment::of(*root_.scope).pool().threads(); }

MemoryUse Session::memory() const {
  return {after_load_.loaded, after_load_.load_peak, root_.scope->account()->peak_bytes()};
}

std::pair<const Port*, std::string> Session::split_at_input(const std::string& argument) const {
  const std::vector<Port>& ports = model_->info().inputs;
  const Port* longest = nullptr;
  for (const Port& port : ports) {
    const bool is_longer = longest == nullptr || port.name.size() > longest->name.size();
    if (is_longer && argument.starts_with(port.name + '=')) longest = &port;
  }
  if (longest != nullptr) return {longest, argument.substr(longest->name.size() + 1)};
  const std::size_t equals = argument.find('=');
  require(equals == std::string::npos, "the model has no input {}; it has {}",
          quote(argument.substr(0, equals)), list_names(ports));
  return {nullptr, argument};
}

void Session::read_input(const std::string& argument) {
  const std::vector<Port>& ports = model_->info().inputs;
  auto [port, file] = split_at_input(argument);
  if (port == nullptr) {
    require(ports.size() == 1, "write -i NAME={}, since the model's inputs are {}", core::escape(file),
            list_names(ports));
    port = &ports.front();
  }
  core::FileBytes source(file);
  core::Tensor tensor;
  try {
    tensor = core::read_npy(source, account());
  } catch (const Error& error) {
    if (error.code() == ErrorCode::kIo) throw;
    core::rethrow_within(error, quote(file));
  }
  add_input(*port, std::move(tensor), file);
}

void Session::add_input(const Port& port, core::Tensor tensor, std::string file) {
  require(std::ranges::count(inputs_, port.name, &Array::name) == 0, "input {} is given twice",
          quote(port.name));
  inputs_.push_back(
      {port.name, tensor.type(), {tensor.shape().begin(), tensor.shape().end()}, std::move(file)});
  handles_.push_back({port.name, core::ValueResource::adopt(*request_, std::move(tensor))->handle()});
}

std::vector<core::Pin<core::ValueResource>> Session::run(std::span<StepProfile> profile) const {
  return model_->run(*request_, handles_, output_names_, profile);
}

std::vector<OperatorTotal> totals_by_operator(const std::vector<StepProfile>& steps, std::size_t runs) {
  std::map<std::string, OperatorTotal> by_type;
  for (const StepProfile& step : steps) {
    OperatorTotal& total = by_type.try_emplace(step.op_type, OperatorTotal{step.op_type}).first->second;
    ++total.steps;
    total.milliseconds += milliseconds(step.time) / static_cast<double>(runs);
  }
  std::vector<OperatorTotal> totals;
  totals.reserve(by_type.size());
  for (const auto& [op_type, total] : by_type) totals.push_back(total);
  std::ranges::stable_sort(totals, std::greater(), [](const OperatorTotal& total) {
    return std::pair(total.milliseconds, total.steps);
  });
  return totals;
}

}  // namespace tenon::cli
