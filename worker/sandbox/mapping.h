#ifndef KDYNO_WORKER_SANDBOX_MAPPING_H_
#define KDYNO_WORKER_SANDBOX_MAPPING_H_

#include <cstddef>
#include <span>
#include <string_view>

#include "absl/status/statusor.h"
#include "core/base/unique_fd.h"

namespace kdyno {

// A file that is mapped whole, until destruction.
class Mapping {
 public:
  // Zeroed memory that other processes can map through `fd()`, but not resize.
  static absl::StatusOr<Mapping> CreateShared(size_t size);

  // What another process made with CreateShared.
  static absl::StatusOr<Mapping> OpenShared(UniqueFd fd);

  static absl::StatusOr<Mapping> OpenReadOnly(const char* path);

  Mapping(Mapping&& other) noexcept;
  Mapping& operator=(Mapping&&) = delete;
  ~Mapping();

  int fd() const { return fd_.get(); }
  std::span<char> bytes() const { return bytes_; }
  std::string_view view() const { return {bytes_.data(), bytes_.size()}; }

 private:
  static absl::StatusOr<Mapping> Map(UniqueFd fd, size_t size, int protection);
  Mapping(UniqueFd fd, std::span<char> bytes);

  UniqueFd fd_;
  std::span<char> bytes_;
};

}  // namespace kdyno

#endif  // KDYNO_WORKER_SANDBOX_MAPPING_H_
