#include "runtime/program.h"

#include <algorithm>
#include <map>

#include "memory/janitor.h"
#include "offload/launch.h"
#include "offload/placement.h"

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
    if (step.placement) bring_inputs(step, *context.device());
    for (const Place output : step.outputs) {
      step_outputs_.push_back(output.kind == Place::Kind::kAbsent ? nullptr : &registers_[output.index]);
    }
    try {
      const RunContext::Binding binding{step_inputs_, step_outputs_, step.dying_inputs, step.result_outputs};
      if (step.placement && step.placement->kernel) {
        context.execute(*step.op, binding, [&] {
          Launch launch(context, step.name, step.op_type);
          step.placement->kernel(launch);
        });
      } else {
        context.execute(*step.op, binding);
      }
    } catch (const Error& error) {
      if (error.code() != ErrorCode::kInvalidArgument && error.code() != ErrorCode::kUnsupported &&
          error.code() != ErrorCode::kInternal)
        throw;
      rethrow_within(error, describe_node(step.name, step.op_type));
    }
  }

  void clear_dead(const Step& step) {
    for (const int index : step.dead_registers) {
      registers_[index] = {};
      if (!twins_.empty()) twins_.erase(&registers_[index]);
    }
  }

 private:
  void bring_inputs(const Step& step, DeviceRun& device) {
    for (size_t index = 0; index < step_inputs_.size(); ++index) {
      const Value*& input = step_inputs_[index];
      const Placement::Need need = step.placement->inputs[index];
      if (input == nullptr || !input->can_be_on_device() || !input->tensor().buffer()) continue;
      if (need != (input->is_on_device() ? Placement::Need::kHost : Placement::Need::kDevice)) continue;
      Value& twin = twins_[input];
      if (!twin.is_tensor())
        twin = input->is_on_device() ? device.to_host(input->tensor()) : device.to_device(input->tensor());
      input = &twin;
    }
  }

  const Program& program_;
  std::span<const Value* const> inputs_;
  Charge charge_;
  std::vector<Value> registers_;
  /// Copies of values on the other side of the device, which last as long as they do.
  std::map<const Value*, Value> twins_;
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

std::vector<Value> Program::run(RunContext& context, const Request& request) const {
  const std::vector<bool> needed = needed_steps(request.outputs);
  context.set_random_key(request.random_key);
  Frame frame(*this, request.inputs, context.workspace().account());
  for (size_t index = 0; index < steps_.size(); ++index) {
    const Step& step = steps_[index];
    if (needed.empty() || needed[index]) {
      context.parallel().cancellation().check();
      const Clock::time_point start = request.profile.empty() ? Clock::time_point() : Clock::now();
      frame.execute(step, context);
      if (!request.profile.empty()) {
        if (context.device() != nullptr) context.device()->queue().finish();
        request.profile[index].time += Clock::now() - start;
      }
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
  RunContext context(caller.workspace(), caller.parallel(), nullptr, caller.device());
  std::vector<Value> outputs =
      run(context, {.inputs = inputs, .outputs = all_outputs_, .random_key = caller.random_key()});
  for (Value& output : outputs) {
    if (returns_to_host_ && output.is_on_device()) output = caller.device()->to_host(output.tensor());
  }
  return outputs;
}

std::vector<StepProfile> Program::new_profile() const {
  std::vector<StepProfile> profile;
  profile.reserve(steps_.size());
  for (const Step& step : steps_) {
    profile.push_back({.node = step.name,
                       .op_type = std::string(step.op_type),
                       .place = step.placement ? step.placement->place : StepProfile::Place::kCpu});
  }
  return profile;
}

}  // namespace tenon::core
