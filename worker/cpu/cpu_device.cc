#include "worker/cpu/cpu_device.h"

#include <algorithm>
#include <functional>
#include <ranges>
#include <utility>

#include "absl/strings/str_cat.h"
#include "core/base/core_lease.h"
#include "core/base/cpus.h"
#include "core/base/status_macros.h"
#include "core/runner/input.h"
#include "core/target/host.h"
#include "worker/cpu/cpu_rig.h"
#include "worker/measure/fixture_cache.h"
#include "worker/measure/lanes.h"
#include "worker/measure/machine.h"
#include "worker/measure/measure_group.h"
#include "worker/sandbox/zygote.h"

namespace kdyno {
namespace {

int ThreadsOf(std::span<const RunnerInput> group) {
  int threads = 1;
  for (const RunnerInput& input : group) threads = std::max(threads, input.placement().threads());
  return threads;
}

class CpuDevice final : public Device {
 public:
  CpuDevice(DeviceOptions options, std::vector<int> cpus, int slots, std::unique_ptr<Zygote> zygote,
            bool sandboxed)
      : options_(std::move(options)),
        cpus_(std::move(cpus)),
        slots_(slots),
        zygote_(std::move(zygote)),
        sandboxed_(sandboxed),
        fixtures_(options_.tensor_cache_bytes),
        lanes_(slots_, std::bind_front(&CpuDevice::Measure, this)) {}

  v1::WorkerInfo Describe() const override {
    v1::WorkerInfo info;
    info.set_target(DetectHostTarget(static_cast<int>(cpus_.size())).ToJson());
    info.set_device_model(HostDeviceModel());
    info.set_memory_bytes(memory_bytes_ / kMemoryPerTensorByte);
    info.set_slots(slots_);
    info.set_sandboxed(sandboxed_);
    return info;
  }

  absl::StatusOr<RunnerFutures> Run(std::span<const RunnerInput> inputs) override {
    KDYNO_RETURN_IF_ERROR(ValidateInputs(inputs));
    if (ThreadsOf(inputs) > std::ssize(cpus_)) {
      return absl::InvalidArgumentError(absl::StrCat("an input asks for ", ThreadsOf(inputs),
                                                     " threads, and this device has ", cpus_.size(),
                                                     " cores"));
    }
    return lanes_.Add(inputs);
  }

 private:
  absl::StatusOr<std::vector<RunnerResult>> Measure(std::span<const RunnerInput> group,
                                                    const Lanes::IsCancelled& cancelled) {
    const auto all_cancelled = [&] {
      return std::ranges::all_of(std::views::iota(size_t{0}, group.size()), cancelled);
    };
    const CoreLease lease = CoreLease::Acquire(cpus_, ThreadsOf(group), {.give_up = all_cancelled});
    // The lane shares the kernel's first core, so the tensors that it stages are in the right
    // cache.
    KDYNO_RETURN_IF_ERROR(PinThisThread(std::span(lease.cpus()).first(1)));

    CpuRig rig({zygote_.get(), options_.artifact_folder, options_.scratch_folder}, lease.cpus());
    const GroupContext context = {.rig = &rig,
                                  .artifact_folder = options_.artifact_folder,
                                  .fixtures = &fixtures_,
                                  .machine_bytes = memory_bytes_,
                                  .waiting_bytes = memory_bytes_ / 4 / slots_,
                                  .cancelled = cancelled};
    KDYNO_ASSIGN_OR_RETURN(std::vector<RunnerResult> results, MeasureGroup(group, context));
    for (RunnerResult& result : results) {
      result.mutable_method()->mutable_cpus()->Assign(lease.cpus().begin(), lease.cpus().end());
      result.mutable_method()->set_sandboxed(sandboxed_);
      if (result.status() == v1::STATUS_OK && !lease.exclusive()) result.set_noisy(true);
    }
    return results;
  }

  const DeviceOptions options_;
  const std::vector<int> cpus_;
  const int slots_;
  const int64_t memory_bytes_ = UsableMemoryBytes();
  const std::unique_ptr<Zygote> zygote_;
  const bool sandboxed_;
  FixtureCache fixtures_;
  Lanes lanes_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Device>> CreateCpuDevice(DeviceOptions options,
                                                        const std::vector<int>& cpus) {
  KDYNO_ASSIGN_OR_RETURN(std::vector<int> chosen, ChooseCpus(cpus));
  const int slots = std::max<int>(1, std::ssize(chosen) - (cpus.empty() ? 1 : 0));
  KDYNO_ASSIGN_OR_RETURN(
      std::unique_ptr<Zygote> zygote,
      Zygote::Start(options.zygote_program, {.readable_paths = options.readable_paths}));
  KDYNO_ASSIGN_OR_RETURN(const bool sandboxed,
                         CheckProtections(zygote->protections(), options.allow_unconfined));
  options.artifact_folder = std::filesystem::absolute(options.artifact_folder);
  options.scratch_folder = std::filesystem::absolute(options.scratch_folder);
  return std::make_unique<CpuDevice>(std::move(options), std::move(chosen), slots,
                                     std::move(zygote), sandboxed);
}

}  // namespace kdyno
