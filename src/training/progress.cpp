#include "training/progress.h"

#include <algorithm>
#include <unordered_map>

#include "tensor/transfer.h"
#include "training/checkpoint.h"
#include "training/optimizer.h"

namespace tenon::core {
namespace {

constexpr int64_t kVersion = 1;
constexpr std::array<std::string_view, 3> kScheduleNames = {"constant", "linear", "cosine"};

std::string own(std::string_view name) { return text("{}{}", kReservedPrefix, name); }

template <typename T>
const T& property(const CheckpointContent& content, std::string_view name) {
  const auto found = content.properties.find(own(name));
  const T* const value = found != content.properties.end() ? std::get_if<T>(&found->second) : nullptr;
  if (value == nullptr) fail(ErrorCode::kInvalidModel, "the checkpoint is damaged: it lacks {}", own(name));
  return *value;
}

int64_t count(const CheckpointContent& content, std::string_view name) {
  const int64_t value = property<int64_t>(content, name);
  if (value < 0 || value > int64_t{1} << 60)
    fail(ErrorCode::kInvalidModel, "the checkpoint is damaged: {} is {}", own(name), value);
  return value;
}

const char* optimizer_name(size_t moments) {
  return moments == 0 ? "plain SGD" : moments == 1 ? "SGD with momentum" : "AdamW";
}

void require_same_training(const Parameter& target, const Parameter& saved) {
  require(saved.is_trained == target.is_trained,
          "{} is {} in the checkpoint but not here, so only its parameters can be restored",
          quote(saved.name), saved.is_trained ? "trained" : "frozen");
  // ONNX Runtime's plain SGD stores a moment that it never uses.
  const bool is_unused =
      target.moments.empty() && saved.moments.size() == 1 &&
      std::ranges::all_of(saved.moments[0].elements<float>(), [](float x) { return x == 0; });
  require(!target.is_trained || saved.moments.size() == target.moments.size() || is_unused,
          "the checkpoint is from {} and this is {}, so only its parameters can be restored",
          optimizer_name(saved.moments.size()), optimizer_name(target.moments.size()));
}

void overwrite(Tensor& target, const Tensor& source) {
  std::copy_n(source.bytes(), source.byte_size(), target.bytes());
}

}  // namespace

std::optional<Progress> Progress::read(const CheckpointContent& content, int accumulation) {
  if (!content.properties.contains(own("version"))) return std::nullopt;
  if (const int64_t version = count(content, "version"); version > kVersion)
    fail(ErrorCode::kUnsupported,
         "the checkpoint is from a newer Tenon: its state has version {}, and this one reads {}", version,
         kVersion);
  const auto* const kind = std::ranges::find(kScheduleNames, property<std::string>(content, "schedule"));
  if (kind == kScheduleNames.end())
    fail(ErrorCode::kInvalidModel, "the checkpoint is damaged: it names no known schedule");
  Progress progress{{static_cast<Schedule::Kind>(kind - kScheduleNames.begin()),
                     count(content, "warmup_steps"), count(content, "total_steps")},
                    property<float>(content, "learning_rate"),
                    property<int64_t>(content, "seed"),
                    count(content, "batches")};
  validate(progress.schedule);
  validate_rate(progress.peak_rate);
  // ONNX Runtime counts the steps that it takes, but leaves these properties as they were.
  const int64_t later_steps = std::max<int64_t>(content.optimizer->steps - count(content, "steps"), 0);
  progress.batches = checked_add(progress.batches, checked_multiply<int64_t>(later_steps, accumulation));
  return progress;
}

void Progress::write(CheckpointContent& content) const {
  content.optimizer->initial_rate = peak_rate;
  set_property(content, own("version"), kVersion);
  set_property(content, own("schedule"), std::string(kScheduleNames.at(static_cast<size_t>(schedule.kind))));
  set_property(content, own("warmup_steps"), schedule.warmup_steps);
  set_property(content, own("total_steps"), std::max<int64_t>(schedule.total_steps, 0));
  set_property(content, own("learning_rate"), peak_rate);
  set_property(content, own("seed"), seed);
  set_property(content, own("batches"), batches);
  set_property(content, own("steps"), content.optimizer->steps);
}

void restore_parameters(CheckpointContent& state, const CheckpointContent& saved, bool with_moments) {
  std::unordered_map<std::string_view, Parameter*> unmatched;
  for (Parameter& parameter : state.parameters) unmatched[parameter.name] = &parameter;
  std::vector<Parameter*> targets;
  for (const Parameter& source : saved.parameters) {
    auto found = unmatched.extract(source.name);
    require(!found.empty(), "the checkpoint is of another model: this one has no parameter {}",
            quote(source.name));
    const Tensor& value = targets.emplace_back(found.mapped())->value;
    require(value.type() == source.value.type() && value.shape() == source.value.shape(),
            "the checkpoint is of another model: {} is {} there, and {} here", quote(source.name),
            source.value, value);
  }
  for (const Parameter& parameter : state.parameters)
    require(!parameter.is_trained || !unmatched.contains(parameter.name),
            "the checkpoint is of another model: it has no parameter {}", quote(parameter.name));

  // A frozen value may be shared with a compiled stage, so it is replaced and never overwritten.
  std::vector<Tensor> replacements(targets.size());
  for (size_t i = 0; i < targets.size(); ++i) {
    if (with_moments) require_same_training(*targets[i], saved.parameters[i]);
    if (!targets[i]->is_trained && !identical(targets[i]->value, saved.parameters[i].value))
      replacements[i] = copy_to_host(state.charge.account(), saved.parameters[i].value);
  }
  for (size_t i = 0; i < targets.size(); ++i) {
    if (replacements[i].buffer()) targets[i]->value = replacements[i];
    if (targets[i]->is_trained) overwrite(targets[i]->value, saved.parameters[i].value);
    for (size_t moment = 0; with_moments && moment < targets[i]->moments.size(); ++moment)
      overwrite(targets[i]->moments[moment], saved.parameters[i].moments[moment]);
  }
  if (with_moments) state.optimizer = saved.optimizer;
}

}  // namespace tenon::core
