#include "worker/sandbox/mapping.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <cerrno>
#include <utility>

#include "absl/strings/str_cat.h"

namespace kdyno {

absl::StatusOr<Mapping> Mapping::CreateShared(size_t size) {
  UniqueFd fd(memfd_create("kdyno", MFD_CLOEXEC | MFD_ALLOW_SEALING));
  if (!fd.valid() || ftruncate(fd.get(), static_cast<off_t>(size)) != 0 ||
      fcntl(fd.get(), F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) != 0) {
    return absl::ErrnoToStatus(errno, "cannot create shared memory");
  }
  return Map(std::move(fd), size, PROT_READ | PROT_WRITE);
}

absl::StatusOr<Mapping> Mapping::OpenShared(UniqueFd fd) {
  struct stat status;
  if (fstat(fd.get(), &status) != 0) return absl::ErrnoToStatus(errno, "cannot open shared memory");
  return Map(std::move(fd), status.st_size, PROT_READ | PROT_WRITE);
}

absl::StatusOr<Mapping> Mapping::OpenReadOnly(const char* path) {
  UniqueFd fd(open(path, O_RDONLY | O_CLOEXEC));
  struct stat status;
  if (!fd.valid() || fstat(fd.get(), &status) != 0) {
    return absl::ErrnoToStatus(errno, absl::StrCat("cannot open ", path));
  }
  return Map(std::move(fd), status.st_size, PROT_READ);
}

absl::StatusOr<Mapping> Mapping::Map(UniqueFd fd, size_t size, int protection) {
  void* start = size == 0 ? nullptr : mmap(nullptr, size, protection, MAP_SHARED, fd.get(), 0);
  if (start == MAP_FAILED)
    return absl::ErrnoToStatus(errno, absl::StrCat("cannot map ", size, " bytes"));
  return Mapping(std::move(fd), {static_cast<char*>(start), size});
}

Mapping::Mapping(UniqueFd fd, std::span<char> bytes) : fd_(std::move(fd)), bytes_(bytes) {}

Mapping::Mapping(Mapping&& other) noexcept
    : fd_(std::move(other.fd_)), bytes_(std::exchange(other.bytes_, {})) {}

Mapping::~Mapping() {
  if (!bytes_.empty()) munmap(bytes_.data(), bytes_.size());
}

}  // namespace kdyno
