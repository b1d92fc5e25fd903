#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "formats/byte_source.h"
#include "formats/onnx_writer.h"
#include "tenon/training_options.h"
#include "tensor/tensor.h"

namespace tenon::core {

struct Parameter {
  std::string name;
  Tensor value;
  bool is_trained = false;
  std::vector<Tensor> moments;  ///< The optimizer's state, each like `value`.
};

using Properties = std::map<std::string, Property, std::less<>>;

/// What ONNX Runtime's checkpoint format holds.
struct CheckpointContent {
  struct Progress {
    int64_t steps = 0;
    float initial_rate = 0;
  };

  Charge charge;  ///< For the names and lists.
  std::vector<Parameter> parameters;
  std::optional<Progress> optimizer;  ///< Without it, no moments are stored.
  Properties properties;
};

/// Whether the path is a file that starts as a checkpoint does.
bool is_checkpoint_file(const std::filesystem::path& path);

// These verify the checksum of a file that Tenon wrote. They throw kIo, or kInvalidModel with the cause.
CheckpointContent read_checkpoint(const std::filesystem::path& path, const AccountRef& account);
CheckpointContent read_checkpoint(std::span<const std::byte> bytes, const AccountRef& account);

/// Replaces the file atomically and durably, together with "<path>.data" if the tensors need that.
void write_checkpoint(const CheckpointContent& content, const std::filesystem::path& path,
                      size_t most_inline_bytes = kMostInlineBytes);

}  // namespace tenon::core
