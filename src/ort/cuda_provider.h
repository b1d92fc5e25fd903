#pragma once

#include "ort/abi.h"

namespace tenon::core::ort {

inline constexpr const char* kCudaProvider = "CUDAExecutionProvider";

/// Whether the application has Tenon's CUDA back end. It is not loaded for the answer, and may yet lack a
/// GPU.
bool has_cuda_back_end();

/// Throws kUnsupported unless the device can be used.
void append_cuda_provider(OrtSessionOptions* options, int ordinal);

}  // namespace tenon::core::ort
