#ifndef KDYNO_WORKER_CPU_CPU_RIG_H_
#define KDYNO_WORKER_CPU_CPU_RIG_H_

#include <memory>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "worker/measure/rig.h"
#include "worker/sandbox/sandbox.h"

namespace kdyno {

// Gives each kernel a sandbox of its own on `cpus`, which works on the bench's very memory.
class CpuRig final : public Rig {
 public:
  CpuRig(SandboxHost host, std::vector<int> cpus)
      : host_(std::move(host)), cpus_(std::move(cpus)) {}

  absl::StatusOr<std::unique_ptr<LoadedKernel>> Load(const RunnerInput& input, Bench& bench,
                                                     LoadOptions options) override;

  Steadiness steadiness() const override { return Steadiness::kRestless; }

 private:
  const SandboxHost host_;
  const std::vector<int> cpus_;
};

}  // namespace kdyno

#endif  // KDYNO_WORKER_CPU_CPU_RIG_H_
