// How generated PTX is to be launched. It says so itself, in the comments that it starts with:
//
//   // kdyno launches, version 1
//   // workspace bytes 4096
//   // launch kernel_0 blocks 128 threads 256 shared 64
//   // launch kernel_1 blocks 1 threads 128 shared 0
#ifndef KDYNO_CORE_ARTIFACT_LAUNCH_LIST_H_
#define KDYNO_CORE_ARTIFACT_LAUNCH_LIST_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

namespace kdyno {

struct LaunchList {
  struct Launch {
    std::string entry;
    int64_t blocks;
    int64_t threads;
    int64_t shared_bytes;  // Dynamic.

    bool operator==(const Launch&) const = default;
  };

  static bool IsAtStartOf(std::string_view ptx);
  // InvalidArgument if it is missing, damaged or of a later version.
  static absl::StatusOr<LaunchList> FromPtx(std::string_view ptx);
  std::string ToPtx() const;

  bool operator==(const LaunchList&) const = default;

  // Every entry takes the kernel's tensors, and then the workspace unless that has no bytes.
  int64_t workspace_bytes = 0;
  std::vector<Launch> launches;  // One after another. There is at least one.
};

}  // namespace kdyno

#endif  // KDYNO_CORE_ARTIFACT_LAUNCH_LIST_H_
