#include "runtime/program.h"

#include <algorithm>

#include "memory/janitor.h"

namespace tenon::core {

/// The values of one run.
class Program::Frame {
 public:
  Frame(const Program& program, std::span<const Value* const> inputs, const AccountRef& account)
      : program_(program),
        inputs_(inputs),
        charge_(account, program.register_count_ * sizeof(Value)),
        registers_(program.register_count_) {}

  const Value* at(Place place) const {
    switch (place.kind) {
      case Place::Kind::kInput: return inputs_[place.index];
      case Place::Kind::kConstant: return &program_.constants_[place.index];
      case Place::Kind::kRegister: return &registers_[place.index];
      case Place::Kind::kAbsent: break;
    }
    return nullptr;
  }

  void execute(const Step& step, RunContext& context) {
    step_inputs_.clear();
    step_outputs_.clear();
    for (const Place input : step.inputs) step_inputs_.push_back(at(input));
    for (const Place output : step.outputs) {
      step_outputs_.push_back(output.kind == Place::Kind::kAbsent ? nullptr : &registers_[output.index]);
    }
    try {
      context.execute(*step.op, {step_inputs_, step_outputs_, step.dying_inputs, step.result_outputs});
    } catch (const Error& error) {
      if (error.code() != ErrorCode::kInvalidArgument && error.code() != ErrorCode::kUnsupported &&
          error.code() != ErrorCode::kInternal)
        throw;
      rethrow_within(error, describe_node(step.name, step.op_type));
    }
  }

  void clear_dead(const Step& step) {
    for (const int index : step.dead_registers) registers_[index] = {};
  }

 private:
  const Program& program_;
  std::span<const Value* const> inputs_;
  Charge charge_;
  std::vector<Value> registers_;
  std::vector<const Value*> step_inputs_;
  std::vector<Value*> step_outputs_;
};

std::vector<bool> Program::needed_steps(std::span<const int> outputs) const {
  if (std::ranges::equal(outputs, all_outputs_)) return {};
  std::vector<bool> needed(steps_.size());
  const auto need = [&](Place place) {
    if (place.producer >= 0) needed[place.producer] = true;
  };
  for (const int output : outputs) need(outputs_[output]);
  for (size_t index = steps_.size(); index-- > 0;) {
    if (needed[index]) std::ranges::for_each(steps_[index].inputs, need);
  }
  return needed;
}

std::vector<Value> Program::run(Workspace& workspace, const Parallel& parallel, const AccountRef& results,
                                const Request& request) const {
  const std::vector<bool> needed = needed_steps(request.outputs);
  Frame frame(*this, request.inputs, workspace.account());
  RunContext context(workspace, parallel, results);
  for (size_t index = 0; index < steps_.size(); ++index) {
    const Step& step = steps_[index];
    if (needed.empty() || needed[index]) {
      parallel.cancellation().check();
      const Clock::time_point start = request.profile.empty() ? Clock::time_point() : Clock::now();
      frame.execute(step, context);
      if (!request.profile.empty()) request.profile[index].time += Clock::now() - start;
    }
    frame.clear_dead(step);
  }
  std::vector<Value> outputs;
  outputs.reserve(request.outputs.size());
  for (const int output : request.outputs) outputs.push_back(*frame.at(outputs_[output]));
  return outputs;
}

std::vector<Value> Program::run_nested(RunContext& caller, std::span<const Value* const> inputs) const {
  caller.parallel().cancellation().check();
  return run(caller.workspace(), caller.parallel(), nullptr, {.inputs = inputs, .outputs = all_outputs_});
}

std::vector<StepProfile> Program::new_profile() const {
  std::vector<StepProfile> profile;
  profile.reserve(steps_.size());
  for (const Step& step : steps_) profile.push_back({step.name, std::string(step.op_type)});
  return profile;
}

}  // namespace tenon::core
