#pragma once

#include <cstdlib>
#include <filesystem>
#include <fstream>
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

/// A file in tests/training/fixtures, such as "adamw/checkpoint".
inline std::filesystem::path training_fixture(const std::string& file) {
  return folder_from("TENON_FIXTURES") / file;
}

/// A new folder that goes with this object.
class TemporaryFolder {
 public:
  TemporaryFolder() {
    if (mkdtemp(path_.data()) == nullptr) throw std::runtime_error("cannot make " + path_);
  }
  ~TemporaryFolder() { std::filesystem::remove_all(path_); }
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;

  std::filesystem::path operator/(const std::string& name) const {
    return std::filesystem::path(path_) / name;
  }

 private:
  std::string path_ = std::filesystem::temp_directory_path() / "tenon test XXXXXX";
};

inline std::string contents_of(const std::filesystem::path& file) {
  std::ifstream stream(file, std::ios::binary);
  if (!stream) throw std::runtime_error("cannot read " + file.native());
  std::string bytes(std::filesystem::file_size(file), 0);
  stream.read(bytes.data(), std::ssize(bytes));
  return bytes;
}

inline std::filesystem::path minilm_model() { return folder_from("TENON_MINILM") / "onnx/model.onnx"; }

}  // namespace tenon::test
