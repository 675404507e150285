#include "core/base/file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstdlib>
#include <system_error>
#include <utility>

#include "absl/strings/str_cat.h"
#include "core/base/status_macros.h"
#include "core/base/unique_fd.h"

namespace kdyno {
namespace {

namespace fs = std::filesystem;

// A pipe or a device tells no size, and may have no end.
constexpr size_t kMostUnsizedBytes = size_t{256} << 20;

absl::Status Cannot(std::string_view action, const fs::path& path, int error = errno) {
  return absl::ErrnoToStatus(error, absl::StrCat("cannot ", action, " ", path.native()));
}

}  // namespace

absl::StatusOr<std::string> ReadFile(const fs::path& path) {
  const UniqueFd fd(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!fd.valid()) return Cannot("read", path);
  std::string contents;
  size_t size = 0;
  if (struct stat info; fstat(fd.get(), &info) == 0) size = info.st_size;
  contents.reserve(size);
  char buffer[1 << 16];
  while (true) {
    const ssize_t count = TEMP_FAILURE_RETRY(read(fd.get(), buffer, sizeof buffer));
    if (count < 0) return Cannot("read", path);
    if (count == 0) return contents;
    if (contents.size() + count > size + kMostUnsizedBytes) return Cannot("read", path, EFBIG);
    contents.append(buffer, count);
  }
}

absl::Status WriteFile(const fs::path& path, std::string_view contents) {
  static std::atomic<unsigned> serial;
  const std::string partial = absl::StrCat(path.native(), ".", getpid(), "-", serial++, ".part");
  const UniqueFd fd(open(partial.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666));
  if (!fd.valid()) return Cannot("write", path);
  absl::Status status = WithContext(WriteAll(fd.get(), contents), path.native());
  if (status.ok() && rename(partial.c_str(), path.c_str()) != 0) status = Cannot("write", path);
  if (!status.ok()) unlink(partial.c_str());
  return status;
}

absl::Status WriteAll(int fd, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = TEMP_FAILURE_RETRY(write(fd, bytes.data(), bytes.size()));
    if (count < 0) return absl::ErrnoToStatus(errno, "cannot write");
    bytes.remove_prefix(count);
  }
  return absl::OkStatus();
}

absl::Status CreateFolder(const fs::path& path) {
  std::error_code error;
  fs::create_directories(path, error);
  return error ? Cannot("create the folder", path, error.value()) : absl::OkStatus();
}

absl::StatusOr<fs::path> SiblingProgram(std::string_view name) {
  std::error_code error;
  fs::path path = fs::read_symlink("/proc/self/exe", error).parent_path() / name;
  if (error || access(path.c_str(), X_OK) != 0) {
    return absl::NotFoundError(
        absl::StrCat(path.native(), " is missing: keep all of kdyno's programs in one folder"));
  }
  return path;
}

absl::StatusOr<TempFolder> TempFolder::Create(const fs::path& parent) {
  std::error_code error;
  const fs::path base = parent.empty() ? fs::temp_directory_path(error) : parent;
  if (error) return Cannot("use the temporary folder", "$TMPDIR", error.value());
  std::string pattern = base / "kdyno-XXXXXX";
  if (mkdtemp(pattern.data()) == nullptr) return Cannot("create a folder in", base);
  return TempFolder(pattern);
}

TempFolder::TempFolder(fs::path path) : path_(std::move(path)) {}

TempFolder::TempFolder(TempFolder&& other) noexcept : path_(std::exchange(other.path_, {})) {}

TempFolder& TempFolder::operator=(TempFolder&& other) noexcept {
  std::swap(path_, other.path_);
  return *this;
}

TempFolder::~TempFolder() {
  if (path_.empty() || rmdir(path_.c_str()) == 0) return;
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

}  // namespace kdyno
