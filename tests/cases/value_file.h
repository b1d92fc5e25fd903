#pragma once

#include <filesystem>

#include "tensor/value.h"

namespace tenon::test {

/// Reads a TensorProto, SequenceProto, MapProto or OptionalProto. The file doesn't say which, so `port` must.
core::Value read_value_file(const std::filesystem::path& file, const Port& port,
                            const core::AccountRef& account);

}  // namespace tenon::test
