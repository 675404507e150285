// Prepares what a sandbox finds when it starts.
#ifndef KDYNO_WORKER_SANDBOX_LAUNCH_H_
#define KDYNO_WORKER_SANDBOX_LAUNCH_H_

#include <filesystem>
#include <span>

#include "absl/status/status.h"
#include "core/runner/runner.h"
#include "worker/sandbox/arena.h"
#include "worker/sandbox/protocol.h"

namespace kdyno {

// Describes the arguments of a valid `input`, whose tensors lie in `arena`.
void DescribeArguments(const RunnerInput& input, const Arena& arena, SharedBlock& block);

enum class Placing : uint8_t {
  kLink,
  kCopy,  // For a sandbox that is confined already, and so cannot follow a link.
};

// Puts the kernel's artifacts in the scratch folder, and names them and the entry in `block`.
absl::Status PlaceKernel(const v1::Kernel& kernel, const std::filesystem::path& artifact_folder,
                         const std::filesystem::path& scratch_folder, Placing placing,
                         SharedBlock& block);

}  // namespace kdyno

#endif  // KDYNO_WORKER_SANDBOX_LAUNCH_H_
