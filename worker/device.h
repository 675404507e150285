#ifndef KDYNO_WORKER_DEVICE_H_
#define KDYNO_WORKER_DEVICE_H_

#include <cstdint>
#include <filesystem>
#include <memory>
#include <vector>

#include "core/runner/runner.h"
#include "kdyno/v1/worker.pb.h"
#include "worker/health.h"

namespace kdyno {

struct DeviceOptions {
  std::filesystem::path zygote_program;
  // Holds each artifact under its digest, from before Run until the futures are done.
  std::filesystem::path artifact_folder;
  // An existing folder, in which each sandbox gets one of its own.
  std::filesystem::path scratch_folder;
  // What kernels may read, besides system libraries.
  std::vector<std::filesystem::path> readable_paths;
  // Start even where the host lacks Landlock or seccomp, with a warning.
  bool allow_unconfined = false;
  // Bounds the inputs and expected outputs that are kept between groups.
  int64_t tensor_cache_bytes = int64_t{512} << 20;
  // Shared with the agent.
  std::shared_ptr<Health> health = std::make_shared<Health>(Health::Options());
};

// The hardware behind a worker. Each Run is one group, whose inputs have equal `threads` and are
// measured against one another; their futures end together, but for those that are cancelled. A
// future's error is the device's own failure, for which no candidate is to blame.
class Device : public Runner {
 public:
  // Everything but the name, the labels and the version.
  virtual v1::WorkerInfo Describe() const = 0;
};

}  // namespace kdyno

#endif  // KDYNO_WORKER_DEVICE_H_
