#pragma once

#include <string>

namespace tenon::test {

/// Changes a few attributes, shapes, indices, names or nodes of an ONNX file, which stays a well-formed
/// message.
std::string mutate_graph(const std::string& model, unsigned seed);

}  // namespace tenon::test
