#include "worker/measure/core_device.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "absl/strings/str_cat.h"
#include "core/base/core_lease.h"
#include "core/base/cpus.h"
#include "core/base/status_macros.h"
#include "core/runner/input.h"
#include "worker/measure/core_probe.h"
#include "worker/measure/fixture_cache.h"
#include "worker/measure/lanes.h"
#include "worker/measure/machine.h"
#include "worker/measure/measure_group.h"
#include "worker/measure/memory_limit.h"

namespace kdyno {
namespace {

int ThreadsOf(std::span<const RunnerInput> group) {
  int threads = 1;
  for (const RunnerInput& input : group) threads = std::max(threads, input.placement().threads());
  return threads;
}

class CoreDevice final : public Device {
 public:
  CoreDevice(DeviceOptions options, CoreUse use)
      : options_(std::move(options)),
        use_(std::move(use)),
        fixtures_(options_.tensor_cache_bytes),
        lanes_(use_.info.slots(), std::bind_front(&CoreDevice::Measure, this)) {}

  v1::WorkerInfo Describe() const override { return use_.info; }

  absl::StatusOr<RunnerFutures> Run(std::span<const RunnerInput> inputs) override {
    KDYNO_RETURN_IF_ERROR(ValidateInputs(inputs));
    if (ThreadsOf(inputs) > std::ssize(use_.cpus)) {
      return absl::InvalidArgumentError(absl::StrCat("an input asks for ", ThreadsOf(inputs),
                                                     " threads, and this device has ",
                                                     use_.cpus.size(), " cores"));
    }
    return lanes_.Add(inputs);
  }

 private:
  absl::StatusOr<std::vector<RunnerResult>> Measure(std::span<const RunnerInput> group,
                                                    const Lanes::IsCancelled& cancelled) {
    const auto all_cancelled = [&] {
      return std::ranges::all_of(std::views::iota(size_t{0}, group.size()), cancelled);
    };
    const CoreLease lease =
        CoreLease::Acquire(use_.cpus, ThreadsOf(group), {.give_up = all_cancelled});
    // The lane shares the kernel's first core, so the tensors that it stages are in the right
    // cache.
    KDYNO_RETURN_IF_ERROR(PinThisThread(std::span(lease.cpus()).first(1)));

    const std::unique_ptr<Rig> rig = use_.make_rig(
        {use_.zygote.get(), options_.artifact_folder, options_.scratch_folder}, lease.cpus());
    const GroupContext context = {.rig = rig.get(),
                                  .artifact_folder = options_.artifact_folder,
                                  .fixtures = &fixtures_,
                                  .machine_bytes = memory_bytes_,
                                  .waiting_bytes = memory_bytes_ / 4 / use_.info.slots(),
                                  .cancelled = cancelled};
    const bool is_exact = rig->steadiness() == Steadiness::kExact;
    const std::string core = absl::StrCat("core ", lease.cpus().front());
    const auto probe = [&] {
      absl::StatusOr<double> seconds = ProbeCore();
      if (seconds.ok() && is_exact) *seconds = 1;  // A slow core changes no count.
      return seconds;
    };
    KDYNO_RETURN_IF_ERROR(options_.health->CheckBefore(core, probe));
    KDYNO_ASSIGN_OR_RETURN(std::vector<RunnerResult> results, MeasureGroup(group, context));
    KDYNO_RETURN_IF_ERROR(options_.health->CheckAfter(core, probe));
    const bool is_disturbed = !lease.exclusive() && !is_exact;
    for (RunnerResult& result : results) {
      result.mutable_method()->mutable_cpus()->Assign(lease.cpus().begin(), lease.cpus().end());
      result.mutable_method()->set_sandboxed(use_.info.sandboxed());
      if (use_.emulated) result.mutable_simulation();
      if (result.status() == v1::STATUS_OK && is_disturbed) result.set_noisy(true);
    }
    return results;
  }

  const DeviceOptions options_;
  const CoreUse use_;
  const int64_t memory_bytes_ = UsableMemoryBytes();
  FixtureCache fixtures_;
  Lanes lanes_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Device>> CreateCoreDevice(DeviceOptions options, CoreUse use) {
  KDYNO_ASSIGN_OR_RETURN(const bool sandboxed,
                         CheckProtections(use.zygote->protections(), options.allow_unconfined));
  use.info.set_sandboxed(sandboxed);
  options.artifact_folder = std::filesystem::absolute(options.artifact_folder);
  options.scratch_folder = std::filesystem::absolute(options.scratch_folder);
  return std::make_unique<CoreDevice>(std::move(options), std::move(use));
}

}  // namespace kdyno
