#pragma once

#include <cstdlib>
#include <filesystem>
#include <stdexcept>
#include <string>

namespace tenon::test {

/// Throws, and so fails the test, if the variable doesn't name a folder.
inline std::filesystem::path folder_from(const char* variable) {
  const char* const folder = std::getenv(variable);
  if (folder == nullptr || !std::filesystem::is_directory(folder)) {
    throw std::runtime_error(std::string(variable) + " names no folder: run `make test` once, and " +
                             "`. scripts/env.sh` before running a test by hand");
  }
  return folder;
}

/// A file that tools/test_models.py writes, such as "mlp.onnx".
inline std::filesystem::path test_model(const std::string& file) {
  return folder_from("TENON_TEST_MODELS") / file;
}

inline std::filesystem::path minilm_model() { return folder_from("TENON_MINILM") / "onnx/model.onnx"; }

}  // namespace tenon::test
