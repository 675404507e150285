#include "worker/cuda/cuda_device.h"

#include <algorithm>
#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "core/base/cpus.h"
#include "core/base/status_macros.h"
#include "core/runner/input.h"
#include "worker/cpu/cpu_rig.h"
#include "worker/cuda/context_pool.h"
#include "worker/cuda/cuda_rig.h"
#include "worker/cuda/monitor.h"
#include "worker/cuda/zygote_options.h"
#include "worker/measure/fixture_cache.h"
#include "worker/measure/lanes.h"
#include "worker/measure/machine.h"
#include "worker/measure/measure_group.h"
#include "worker/measure/memory_limit.h"

namespace kdyno {
namespace {

// In the order in which they come to be.
struct Parts {
  UniqueFd hold;
  std::unique_ptr<Zygote> cpu_zygote;
  std::unique_ptr<Zygote> zygote;
  std::unique_ptr<ContextPool> pool;
  bool sandboxed = false;
};

class CudaDevice final : public Device {
 public:
  CudaDevice(const Gpu& gpu, DeviceOptions options, Parts parts)
      : gpu_(gpu),
        options_(std::move(options)),
        parts_(std::move(parts)),
        monitor_(gpu),
        cpu_rig_({parts_.cpu_zygote.get(), options_.artifact_folder, options_.scratch_folder},
                 {AllowedCpus().back()}),
        rig_(*parts_.pool, monitor_, cpu_rig_, options_.artifact_folder),
        // A GPU's tensors are often large, and their fixtures slow to build.
        fixtures_(std::max(options_.tensor_cache_bytes, host_bytes_ / 16)),
        lane_(1, std::bind_front(&CudaDevice::Measure, this)) {}

  v1::WorkerInfo Describe() const override {
    v1::WorkerInfo info;
    info.set_target(gpu_.target);
    info.set_device_model(gpu_.model);
    info.set_memory_bytes(
        std::min(host_bytes_ / kMemoryPerTensorByte, gpu_.memory_bytes / kGpuMemoryPerTensorByte));
    info.set_slots(1);
    info.set_sandboxed(parts_.sandboxed);
    return info;
  }

  absl::StatusOr<RunnerFutures> Run(std::span<const RunnerInput> inputs) override {
    KDYNO_RETURN_IF_ERROR(ValidateInputs(inputs));
    return lane_.Add(inputs);
  }

 private:
  bool IsShared() const { return monitor_.CountProcesses().value_or(0) > parts_.pool->size(); }

  absl::StatusOr<std::vector<RunnerResult>> Measure(std::span<const RunnerInput> group,
                                                    const Lanes::IsCancelled& cancelled) {
    parts_.pool->Tidy(group.front().owner());
    const auto probe = [&] { return parts_.pool->Probe(); };
    KDYNO_RETURN_IF_ERROR(options_.health->CheckBefore("the GPU", probe));
    const bool was_shared = IsShared();
    const GroupContext context = {.rig = &rig_,
                                  .artifact_folder = options_.artifact_folder,
                                  .fixtures = &fixtures_,
                                  .machine_bytes = host_bytes_,
                                  .waiting_bytes = std::min(host_bytes_ / 4, gpu_.memory_bytes / 2),
                                  .cancelled = cancelled};
    KDYNO_ASSIGN_OR_RETURN(std::vector<RunnerResult> results, MeasureGroup(group, context));
    KDYNO_RETURN_IF_ERROR(options_.health->CheckAfter("the GPU", probe));
    const bool is_shared = was_shared || IsShared();
    for (RunnerResult& result : results) {
      result.mutable_method()->set_sandboxed(parts_.sandboxed);
      if (result.status() != v1::STATUS_OK || !is_shared) continue;
      result.set_noisy(true);
      absl::StrAppend(result.mutable_message(), result.message().empty() ? "" : "; ",
                      "another program is using this GPU");
    }
    return results;
  }

  const Gpu gpu_;
  const DeviceOptions options_;
  const int64_t host_bytes_ = UsableMemoryBytes();
  const Parts parts_;
  Monitor monitor_;
  CpuRig cpu_rig_;
  CudaRig rig_;
  FixtureCache fixtures_;
  Lanes lane_;
};

absl::Status StartContexts(const Gpu& gpu, const DeviceOptions& options, Parts& parts) {
  ContextPool::Options pool = {
      .host = {parts.zygote.get(), options.artifact_folder, options.scratch_folder},
      .has_one_context = gpu.has_one_context};
  absl::StatusOr<std::unique_ptr<ContextPool>> started = ContextPool::Create(pool);
  if (!started.ok()) {
    // The self-test is no candidate's code, so it may show whether confinement is the cause.
    const std::string failure(started.status().message());
    pool.unconfined = true;
    started = ContextPool::Create(pool);
    KDYNO_RETURN_IF_ERROR(started.status());
    const std::string cause =
        absl::StrCat("the CUDA driver works only outside the sandbox (", failure, ")");
    KDYNO_RETURN_IF_ERROR(AllowUnconfined(cause, options.allow_unconfined));
    parts.sandboxed = false;
  }
  parts.pool = *std::move(started);
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::unique_ptr<Device>> CreateCudaDevice(const Gpu& gpu, DeviceOptions options) {
  options.artifact_folder = std::filesystem::absolute(options.artifact_folder);
  options.scratch_folder = std::filesystem::absolute(options.scratch_folder);
  Zygote::Options for_gpu = ZygoteOptionsFor(gpu);
  for_gpu.readable_paths.insert(for_gpu.readable_paths.end(), options.readable_paths.begin(),
                                options.readable_paths.end());

  Parts parts;
  KDYNO_ASSIGN_OR_RETURN(parts.hold, HoldGpu(gpu));
  KDYNO_ASSIGN_OR_RETURN(
      parts.cpu_zygote,
      Zygote::Start(options.zygote_program, {.readable_paths = options.readable_paths}));
  KDYNO_ASSIGN_OR_RETURN(parts.zygote, Zygote::Start(options.zygote_program, for_gpu));
  KDYNO_ASSIGN_OR_RETURN(parts.sandboxed,
                         CheckProtections(parts.zygote->protections(), options.allow_unconfined));
  KDYNO_RETURN_IF_ERROR(StartContexts(gpu, options, parts));
  return std::make_unique<CudaDevice>(gpu, std::move(options), std::move(parts));
}

}  // namespace kdyno
