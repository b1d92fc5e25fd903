#pragma once

#include <filesystem>
#include <optional>
#include <span>
#include <string>

#include "formats/byte_source.h"

namespace tenon::core {

/// Where a tensor's bytes are, outside the model's file.
struct ExternalLocation {
  std::string file;
  uint64_t offset = 0;
  std::optional<uint64_t> length;
};

/// The files that a model may take its weights from: those in one folder and below it.
class ExternalData {
 public:
  /// Refuses every location.
  ExternalData() = default;

  /// Links may also lead into the folder that `model_file` really is in, as in the Hugging Face cache.
  explicit ExternalData(std::filesystem::path folder, std::filesystem::path model_file = {})
      : folder_(std::move(folder)), model_file_(std::move(model_file)) {}

  /// The file at the tensor's first byte. Throws unless it is allowed and holds `bytes` from there.
  std::unique_ptr<FileBytes> open(const ExternalLocation& location, size_t bytes) const;

 private:
  std::filesystem::path resolve(const std::string& file) const;

  std::optional<std::filesystem::path> folder_;
  std::filesystem::path model_file_;
};

}  // namespace tenon::core
