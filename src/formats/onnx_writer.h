#pragma once

#include <filesystem>

#include "formats/onnx_file.h"

namespace tenon::core {

/// A protocol buffer can't pass 2 GiB, and neither can a FlatBuffer.
inline constexpr size_t kMostInlineBytes = size_t{1800} << 20;

/// Replaces the file atomically. With more than `most_inline_bytes` of weights, the larger ones go to
/// "<path>.data".
void write_onnx_file(const OnnxFile& file, const std::filesystem::path& path,
                     size_t most_inline_bytes = kMostInlineBytes);

}  // namespace tenon::core
