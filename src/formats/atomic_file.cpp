#include "formats/atomic_file.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>
#include <cerrno>
#include <utility>

#include "base/os.h"

namespace tenon::core {
namespace {

[[noreturn]] void fail_to_write(const std::filesystem::path& path, int number) {
  fail(ErrorCode::kIo, "cannot write {}: {}", quote(path.native()), os::error_text(number));
}

/// Returns -1 with errno set, or a descriptor that has the lock of the file that is now at `path`.
int open_locked(const std::filesystem::path& path) {
  for (;;) {
    const int descriptor = open(path.c_str(), O_WRONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0666);
    if (descriptor < 0) return -1;
    while (flock(descriptor, LOCK_EX) != 0 && errno == EINTR) {
    }
    // The writer that held the lock has renamed or removed what it wrote.
    struct stat locked{};
    struct stat named{};
    if (fstat(descriptor, &locked) != 0 || (stat(path.c_str(), &named) == 0 && locked.st_ino == named.st_ino))
      return descriptor;
    ::close(descriptor);
  }
}

}  // namespace

AtomicFile::AtomicFile(const std::filesystem::path& path)
    : path_(path), partial_(path.parent_path() / text(".{}.partial", path.filename().native())) {
  require(path.native().find('\0') == std::string::npos, "path {} contains a NUL", quote(path.native()));
  struct stat old{};
  const bool exists = stat(path.c_str(), &old) == 0;
  if (!path.has_filename() || (exists && !S_ISREG(old.st_mode)))
    fail(ErrorCode::kIo, "cannot write {}: it is not a file", quote(path.native()));
  descriptor_ = open_locked(partial_);
  check(descriptor_ >= 0);
  if (exists) fchmod(descriptor_, (old.st_mode & ACCESSPERMS) | S_IWUSR);
  if (ftruncate(descriptor_, 0) == 0) return;
  const int number = errno;
  ::close(descriptor_);
  fail_to_write(path_, number);
}

AtomicFile::~AtomicFile() {
  if (!is_committed_) unlink(partial_.c_str());
  ::close(descriptor_);
}

void AtomicFile::check(bool has_succeeded) const {
  if (!has_succeeded) fail_to_write(path_, errno);
}

void AtomicFile::write(std::span<const std::byte> bytes) {
  size_ += bytes.size();
  while (!bytes.empty()) {
    const ssize_t length = ::write(descriptor_, bytes.data(), bytes.size());
    check(length >= 0 || errno == EINTR);
    bytes = bytes.subspan(std::max<ssize_t>(length, 0));
  }
}

void AtomicFile::commit_as(const std::filesystem::path& target) {
  check(fsync(descriptor_) == 0);
  rename_durably(partial_, target);
  is_committed_ = true;
}

void rename_durably(const std::filesystem::path& from, const std::filesystem::path& to) {
  const int folder = open((to.parent_path() / ".").c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (folder < 0) fail_to_write(to, errno);
  // Some file systems can't sync a folder, and say so with EINVAL.
  const bool has_succeeded = rename(from.c_str(), to.c_str()) == 0 && (fsync(folder) == 0 || errno == EINVAL);
  const int number = errno;
  ::close(folder);
  if (!has_succeeded) fail_to_write(to, number);
}

}  // namespace tenon::core
