// NVIDIA's run-time compiler, opened from this machine's CUDA 12 or 13. Nothing links against it.
#ifndef KDYNO_CLIENT_BUILD_NVRTC_H_
#define KDYNO_CLIENT_BUILD_NVRTC_H_

#include <filesystem>
#include <string>
#include <vector>

#include "absl/status/statusor.h"

namespace kdyno {

class Nvrtc {
 public:
  struct Output {
    std::string cubin;
    std::string log;
    std::string symbol;  // Of the instance that was asked for.
  };

  // The library stays loaded for the life of the process.
  static absl::StatusOr<Nvrtc> Open();

  // "NVRTC 12.9 (libnvrtc.so.12.9.86)"
  std::string Version() const;

  // `instance`, unless empty, is a kernel template with its arguments. CUDA's headers are found
  // without a flag. An error's message is the compiler's log.
  absl::StatusOr<Output> Compile(const std::string& source, std::vector<std::string> flags,
                                 const std::string& instance) const;

 private:
  explicit Nvrtc(void* library);

  std::vector<std::filesystem::path> HeaderFolders() const;

  void* library_;
  std::filesystem::path file_;
  int major_ = 0;
  int minor_ = 0;
};

}  // namespace kdyno

#endif  // KDYNO_CLIENT_BUILD_NVRTC_H_
