#ifndef KDYNO_WORKER_CUDA_CUDA_RIG_H_
#define KDYNO_WORKER_CUDA_CUDA_RIG_H_

#include <filesystem>
#include <memory>
#include <utility>

#include "absl/status/statusor.h"
#include "worker/cuda/context_pool.h"
#include "worker/cuda/monitor.h"
#include "worker/measure/rig.h"

namespace kdyno {

// Runs kernels on a GPU, in the contexts of a pool. A kernel whose context another has lost is
// loaded again, and takes no blame. Not thread-safe.
class CudaRig final : public Rig {
 public:
  // `cpu` runs the references that ask for it. The references must outlive the rig.
  CudaRig(ContextPool& pool, Monitor& monitor, Rig& cpu, std::filesystem::path artifact_folder)
      : pool_(pool), monitor_(monitor), cpu_(cpu), artifact_folder_(std::move(artifact_folder)) {}

  absl::StatusOr<std::unique_ptr<LoadedKernel>> Load(const RunnerInput& input, Bench& bench,
                                                     LoadOptions options) override;

  Steadiness steadiness() const override { return Steadiness::kSteady; }

 private:
  ContextPool& pool_;
  Monitor& monitor_;
  Rig& cpu_;
  const std::filesystem::path artifact_folder_;
};

// The most memory on the GPU that one byte of a tensor needs: itself, and each set's input,
// expected value and tolerance.
inline constexpr int64_t kGpuMemoryPerTensorByte = 24;

}  // namespace kdyno

#endif  // KDYNO_WORKER_CUDA_CUDA_RIG_H_
