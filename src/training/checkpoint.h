#pragma once

#include <mutex>

#include "formats/checkpoint_file.h"
#include "memory/scope.h"

namespace tenon::core {

/// Properties that start with this are Tenon's own.
inline constexpr std::string_view kReservedPrefix = "tenon.";

/// A checkpoint in memory, with an account of its own below its scope's. Thread-safe.
class Checkpoint final : public Resource {
 public:
  static constexpr ResourceKind kKind = ResourceKind::kCheckpoint;

  static Pin<Checkpoint> load(Scope& scope, const std::filesystem::path& file);
  /// With copies of the content's tensors.
  static Pin<Checkpoint> copy_of(Scope& scope, const CheckpointContent& content);

  const AccountRef& account() const { return record().account(); }

  /// Returns `use(content)`, with no other call in between.
  template <typename Use>
  auto with_content(const Use& use) {
    const std::scoped_lock lock(mutex_);
    return use(content_);
  }

 private:
  Checkpoint(Scope& scope, CheckpointContent content);
  void on_close() override { account()->mark_closed(); }

  std::mutex mutex_;
  CheckpointContent content_;
};

void set_property(CheckpointContent& content, std::string name, Property value);

/// Throws if the name is empty, or one of Tenon's own.
void require_free_property(std::string_view name);

std::vector<ParameterInfo> describe_parameters(const CheckpointContent& content);

}  // namespace tenon::core
