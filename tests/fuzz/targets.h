#pragma once

#include <span>
#include <string_view>

namespace tenon::test {

/// Gives the bytes to the reader of this name: "onnx", "checkpoint" or "npy", or "graph", which also runs the
/// model. Returns whether they were accepted. It throws for what a user must never see: an internal error, an
/// exception that isn't Tenon's, or a byte left behind.
bool try_input(std::string_view target, std::span<const std::byte> bytes);

}  // namespace tenon::test
