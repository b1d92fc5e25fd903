#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "tenon/tensor.h"
#include "tenon/training_options.h"

namespace tenon {

using Properties = std::map<std::string, Property, std::less<>>;

/// A trainer's state in memory, in the format that ONNX Runtime has too. Copies refer to one checkpoint,
/// which is freed by close(), with its scope, or when the last copy goes.
class TENON_API Checkpoint {
 public:
  /// Refers to nothing, and counts as closed.
  Checkpoint() = default;

  /// The updates so far, if it has an optimizer's state.
  std::optional<std::int64_t> steps() const;
  std::vector<ParameterInfo> parameters() const;
  Tensor parameter(Scope& scope, const std::string& name) const;

  /// Tenon's own start with "tenon.", and can't be set.
  Properties properties() const;
  void set_property(const std::string& name, const Property& value) const;

  /// Once it returns the file is on the disk. If it throws, or the process dies, the old file is whole.
  void save(const std::filesystem::path& file) const;

  bool is_closed() const noexcept;
  void close() const noexcept;

 private:
  friend detail::Access;

  std::shared_ptr<detail::Link> link_;
};

}  // namespace tenon
