#pragma once

#include <filesystem>
#include <span>

#include "tenon/model_info.h"

namespace tenon::core {

/// Writes the steps, end to end, in the JSON trace format that Perfetto opens. Times are divided by `runs`.
void write_trace(std::span<const StepProfile> steps, std::int64_t runs, const std::filesystem::path& path);

}  // namespace tenon::core
