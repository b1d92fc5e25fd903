#include "formats/external_data.h"

#include <algorithm>

#include "base/os.h"

namespace tenon::core {
namespace {

namespace fs = std::filesystem;

bool is_within(const fs::path& real_file, const fs::path& real_folder) {
  return !real_folder.empty() && std::ranges::mismatch(real_folder, real_file).in1 == real_folder.end();
}

}  // namespace

fs::path ExternalData::resolve(const std::string& file) const {
  if (!folder_) {
    fail(ErrorCode::kInvalidArgument,
         "its data is in the external file {}; load the model from a path, or name the folder with that file",
         quote(file));
  }
  const fs::path relative = fs::path(file).lexically_normal();
  if (file.empty() || file.find('\0') != std::string::npos || relative.is_absolute() ||
      *relative.begin() == "..") {
    fail(ErrorCode::kInvalidModel, "external data location {} is not inside the model's folder", quote(file));
  }
  const fs::path folder = folder_->empty() ? "." : *folder_;
  std::error_code error;
  fs::path real = fs::canonical(folder / relative, error);
  if (error) {
    fail(ErrorCode::kIo, "cannot read the external data file {}: {}", quote((folder / relative).native()),
         os::error_text(error.value()));
  }
  if (!is_within(real, fs::canonical(folder, error)) &&
      !is_within(real, fs::canonical(model_file_, error).parent_path())) {
    fail(ErrorCode::kInvalidModel, "external data file {} is a link out of the model's folder", quote(file));
  }
  // Opening a pipe would block.
  if (!fs::is_regular_file(real, error)) {
    fail(ErrorCode::kIo, "external data file {} is not a regular file", quote(file));
  }
  return real;
}

std::unique_ptr<FileBytes> ExternalData::open(const ExternalLocation& location, size_t bytes) const {
  if (location.length && *location.length != bytes) {
    fail(ErrorCode::kInvalidModel, "it needs {} bytes, but its external data has length {}", bytes,
         *location.length);
  }
  auto file = std::make_unique<FileBytes>(resolve(location.file));
  const uint64_t size = file->size().value_or(0);
  if (location.offset > size || bytes > size - location.offset) {
    fail(ErrorCode::kInvalidModel,
         "external data file {} is truncated: it has {} bytes, but {} are needed from offset {}",
         quote(location.file), size, bytes, location.offset);
  }
  file->seek(location.offset);
  return file;
}

}  // namespace tenon::core
