#include "worker/cpu/cpu_device.h"

#include <algorithm>
#include <cstdio>
#include <deque>
#include <optional>
#include <thread>
#include <utility>

#include "absl/strings/str_cat.h"
#include "core/base/core_lease.h"
#include "core/base/cpus.h"
#include "core/base/mutex.h"
#include "core/base/status_macros.h"
#include "core/runner/input.h"
#include "core/runner/result.h"
#include "core/runner/settable_future.h"
#include "core/target/host.h"
#include "worker/cpu/fixture_cache.h"
#include "worker/cpu/machine.h"
#include "worker/cpu/measure_group.h"
#include "worker/sandbox/zygote.h"

namespace kdyno {
namespace {

// Inputs are made, and outputs compared, as doubles. A reference may need more, which is checked
// then.
constexpr int64_t kMemoryPerTensorByte = 16;

class CpuDevice final : public Device {
 public:
  CpuDevice(CpuDeviceOptions options, std::vector<int> cpus, std::unique_ptr<Zygote> zygote)
      : options_(std::move(options)),
        cpus_(std::move(cpus)),
        slots_(std::max<int>(1, std::ssize(cpus_) - (options_.cpus.empty() ? 1 : 0))),
        zygote_(std::move(zygote)),
        sandboxed_(RequireProtections(zygote_->protections()).ok()),
        fixtures_(options_.tensor_cache_bytes) {
    for (int slot = 0; slot < slots_; ++slot) lanes_.emplace_back([this] { RunLane(); });
  }

  ~CpuDevice() override {
    {
      const MutexLock lock(mutex_);
      stopping_ = true;
    }
    changed_.NotifyAll();
    lanes_.clear();
  }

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
    if (inputs.empty()) return RunnerFutures();
    Group group = {.inputs = {inputs.begin(), inputs.end()}};
    for (const RunnerInput& input : inputs) {
      group.threads = std::max(group.threads, input.placement().threads());
      group.futures.push_back(std::make_shared<SettableFuture>());
    }
    if (group.threads > std::ssize(cpus_)) {
      return absl::InvalidArgumentError(absl::StrCat("an input asks for ", group.threads,
                                                     " threads, and this device has ", cpus_.size(),
                                                     " cores"));
    }
    RunnerFutures futures(group.futures.begin(), group.futures.end());
    const MutexLock lock(mutex_);
    waiting_.push_back(std::move(group));
    changed_.NotifyAll();
    return futures;
  }

 private:
  struct Group {
    std::vector<RunnerInput> inputs;
    std::vector<std::shared_ptr<SettableFuture>> futures;
    int threads = 1;
  };

  void RunLane() {
    while (const std::optional<Group> group = TakeGroup()) {
      absl::StatusOr<std::vector<RunnerResult>> results = Measure(*group);
      for (size_t i = 0; i < group->futures.size(); ++i) {
        if (results.ok()) {
          group->futures[i]->Set(std::move((*results)[i]));
        } else {
          group->futures[i]->Set(results.status());
        }
      }
    }
  }

  // When stopping, the groups that wait are still taken, and end at once as cancelled.
  std::optional<Group> TakeGroup() {
    const MutexLock lock(mutex_);
    while (waiting_.empty() && !stopping_) changed_.Wait(mutex_);
    if (waiting_.empty()) return std::nullopt;
    Group group = std::move(waiting_.front());
    waiting_.pop_front();
    return group;
  }

  bool IsCancelled(const Group& group, size_t input) const {
    const MutexLock lock(mutex_);
    return stopping_ || group.futures[input]->cancel_requested();
  }

  absl::StatusOr<std::vector<RunnerResult>> Measure(const Group& group) {
    const auto all_cancelled = [&] {
      for (size_t i = 0; i < group.futures.size(); ++i) {
        if (!IsCancelled(group, i)) return false;
      }
      return true;
    };
    const CoreLease lease = CoreLease::Acquire(cpus_, group.threads, {.give_up = all_cancelled});
    // The lane shares the kernel's first core, so the tensors that it stages are in the right
    // cache.
    KDYNO_RETURN_IF_ERROR(PinThisThread(std::span(lease.cpus()).first(1)));

    const GroupContext context = {
        .host = {zygote_.get(), options_.artifact_folder, options_.scratch_folder, lease.cpus()},
        .fixtures = &fixtures_,
        .machine_bytes = memory_bytes_,
        .waiting_bytes = memory_bytes_ / 4 / slots_,
        .cancelled = [&](size_t input) { return IsCancelled(group, input); }};
    KDYNO_ASSIGN_OR_RETURN(std::vector<RunnerResult> results, MeasureGroup(group.inputs, context));
    for (RunnerResult& result : results) {
      result.mutable_method()->mutable_cpus()->Assign(lease.cpus().begin(), lease.cpus().end());
      result.mutable_method()->set_sandboxed(sandboxed_);
      if (result.status() == v1::STATUS_OK && !lease.exclusive()) result.set_noisy(true);
    }
    return results;
  }

  const CpuDeviceOptions options_;
  const std::vector<int> cpus_;
  const int slots_;
  const int64_t memory_bytes_ = UsableMemoryBytes();
  const std::unique_ptr<Zygote> zygote_;
  const bool sandboxed_;
  FixtureCache fixtures_;

  mutable Mutex mutex_;
  CondVar changed_;
  std::deque<Group> waiting_ ABSL_GUARDED_BY(mutex_);
  bool stopping_ ABSL_GUARDED_BY(mutex_) = false;
  std::vector<std::jthread> lanes_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Device>> CreateCpuDevice(CpuDeviceOptions options) {
  KDYNO_ASSIGN_OR_RETURN(std::vector<int> cpus, ChooseCpus(options.cpus));
  KDYNO_ASSIGN_OR_RETURN(std::unique_ptr<Zygote> zygote,
                         Zygote::Start(options.zygote_program, options.readable_paths));
  if (const absl::Status gaps = RequireProtections(zygote->protections()); !gaps.ok()) {
    if (!options.allow_unconfined) {
      return absl::FailedPreconditionError(absl::StrCat(
          gaps.message(),
          ". If you trust everybody who can reach the coordinator, pass --allow-unconfined"));
    }
    std::fprintf(stderr, "warning: %s\n", std::string(gaps.message()).c_str());
  }
  options.artifact_folder = std::filesystem::absolute(options.artifact_folder);
  options.scratch_folder = std::filesystem::absolute(options.scratch_folder);
  return std::make_unique<CpuDevice>(std::move(options), std::move(cpus), std::move(zygote));
}

}  // namespace kdyno
