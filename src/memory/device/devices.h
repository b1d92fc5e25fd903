#pragma once

#include <memory>

#include "memory/device/accelerator.h"

namespace tenon::core {

/// The process's accelerator for a device that is not the CPU. The first call loads the back end's library.
/// Throws kUnsupported, saying which is missing, without that library, a driver or the device.
const std::shared_ptr<Accelerator>& accelerator_for(Device device);

/// Whether the library has been named or lies beside the engine. It is not loaded for the answer.
bool has_cuda_library();

/// Reads "cpu", "cuda" or "cuda:1". Throws kInvalidArgument.
Device parse_device(std::string_view name);

}  // namespace tenon::core
