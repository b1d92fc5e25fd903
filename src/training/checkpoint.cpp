#include "training/checkpoint.h"

#include "tensor/transfer.h"

namespace tenon::core {
namespace {

constexpr size_t kEntryBytes = 256;

AccountRef account_below(const Scope& scope, std::string name) {
  return std::make_shared<Account>(scope.account(),
                                   Account::Options{.noun = "checkpoint", .name = std::move(name)});
}

size_t bytes_of(std::string_view name, const Property& value) {
  const auto* const characters = std::get_if<std::string>(&value);
  return kEntryBytes + name.size() + (characters != nullptr ? characters->size() : 0);
}

}  // namespace

Checkpoint::Checkpoint(Scope& scope, CheckpointContent content)
    : Resource(kKind, scope.tree(), content.charge.account(), sizeof(Checkpoint)),
      content_(std::move(content)) {}

Pin<Checkpoint> Checkpoint::load(Scope& scope, const std::filesystem::path& file) {
  return scope.adopt(std::unique_ptr<Checkpoint>(
      new Checkpoint(scope, read_checkpoint(file, account_below(scope, file.filename())))));
}

Pin<Checkpoint> Checkpoint::copy_of(Scope& scope, const CheckpointContent& content) {
  const AccountRef account = account_below(scope, "snapshot");
  CheckpointContent copy{.charge = Charge(account), .optimizer = content.optimizer};
  for (const Parameter& parameter : content.parameters) {
    copy.charge.grow(kEntryBytes + parameter.name.size());
    Parameter& added = copy.parameters.emplace_back(parameter);
    added.value = copy_to_host(account, added.value);
    for (Tensor& moment : added.moments) moment = copy_to_host(account, moment);
  }
  for (const auto& [name, value] : content.properties) set_property(copy, name, value);
  return scope.adopt(std::unique_ptr<Checkpoint>(new Checkpoint(scope, std::move(copy))));
}

void set_property(CheckpointContent& content, std::string name, Property value) {
  content.charge.grow(bytes_of(name, value));
  if (const auto old = content.properties.find(name); old != content.properties.end())
    content.charge.shrink(bytes_of(name, old->second));
  content.properties[std::move(name)] = std::move(value);
}

void require_free_property(std::string_view name) {
  require(!name.empty() && !name.starts_with(kReservedPrefix),
          "a property's name must not be empty or start with {}, got {}", quote(kReservedPrefix),
          quote(name));
}

std::vector<ParameterInfo> describe_parameters(const CheckpointContent& content) {
  std::vector<ParameterInfo> all;
  for (const Parameter& each : content.parameters)
    all.push_back({each.name,
                   "",
                   each.value.type(),
                   {each.value.shape().begin(), each.value.shape().end()},
                   each.is_trained});
  return all;
}

}  // namespace tenon::core
