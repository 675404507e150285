#include "worker/cuda/cuda_rig.h"

#include <elf.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <optional>
#include <string>
#include <thread>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "core/base/status_macros.h"
#include "core/runner/result.h"
#include "worker/cuda/parcel.h"
#include "worker/sandbox/diagnosis.h"
#include "worker/sandbox/launch.h"

namespace kdyno {
namespace {

// About what a context holds, on the GPU and on the host alike.
constexpr int64_t kContextBytes = int64_t{1} << 30;
// A GPU that is throttled for good must not be waited for.
constexpr int kMostRetakes = 8;
constexpr std::chrono::milliseconds kCoolDown(10);
// A sandbox also maps memory, copies values and waits at the gate, and the driver stalls it while
// the spare starts. The GPU's own clock holds a call that returns to the timeout itself.
constexpr double kGraceSeconds = 1;
constexpr double kGraceSecondsPerTensorByte = 20e-9;

absl::StatusOr<LaunchShape> ShapeOf(const v1::Launch& launch) {
  LaunchShape shape;
  bool fits = launch.grid_size() <= 3 && launch.block_size() <= 3 &&
              std::in_range<int32_t>(launch.shared_bytes());
  const auto read = [&](const auto& given, std::array<uint32_t, 3>& extents) {
    for (int axis = 0; fits && axis < given.size(); ++axis) {
      fits = given[axis] > 0 && std::in_range<int32_t>(given[axis]);
      extents[axis] = given[axis];
    }
  };
  read(launch.grid(), shape.grid);
  read(launch.block(), shape.block);
  shape.shared_bytes = launch.shared_bytes();
  if (!fits) return CandidateFailure(v1::STATUS_LOAD_ERROR, "no GPU has room for its launch");
  return shape;
}

std::string_view CaveatOf(TimingMode mode) {
  switch (mode) {
    case TimingMode::kEntryWaits:
      return "its time includes the latency of its launches, since its entry waits for the GPU";
    case TimingMode::kOldDriver:
      return "its time includes the latency of its launches, which takes CUDA 12.5's driver to "
             "hide";
    default:
      return "";
  }
}

class CudaKernel final : public LoadedKernel {
 public:
  struct Place {
    ContextPool& pool;
    Monitor& monitor;
    const std::filesystem::path& artifact_folder;
    Bench& bench;
    bool is_private;
  };

  CudaKernel(const Place& place, const RunnerInput& input, LoadOptions options)
      : place_(place),
        input_(input),
        notes_(*options.notes),
        terms_(Sandbox::Terms::For(input, std::move(options.cancelled), notes_.output)) {
    if (input.kernel().build().has_spill_bytes())
      usage().set_spill_bytes(input.kernel().build().spill_bytes());
    // Nothing in the shared sandbox's memory is of one kernel's doing.
    if (!place.is_private) terms_.memory_limit = INT64_MAX;
    terms_.is_shared = !place.is_private;
    terms_.grace_seconds =
        kGraceSeconds + kGraceSecondsPerTensorByte * static_cast<double>(arena_bytes());
  }

  ~CudaKernel() override {
    const std::shared_ptr<CudaSandbox> sandbox = sandbox_.lock();
    if (!sandbox) return;
    if (place_.is_private) {
      place_.pool.End(*sandbox);
    } else {
      sandbox->process->Ask(CudaRequest{.kind = CudaRequest::Kind::kUnload, .kernel = name_});
    }
  }

  absl::StatusOr<std::shared_ptr<CudaSandbox>> Load() {
    if (std::shared_ptr<CudaSandbox> loaded = sandbox_.lock()) return loaded;
    const v1::Kernel& kernel = input_.kernel();
    KDYNO_ASSIGN_OR_RETURN(const LaunchShape launch, ShapeOf(kernel.launch()));
    KDYNO_ASSIGN_OR_RETURN(std::shared_ptr<CudaSandbox> sandbox,
                           place_.is_private ? place_.pool.Private() : place_.pool.Shared());
    sandbox_ = sandbox;
    name_ = ++sandbox->loads;
    // The arena, and a parcel while it is copied.
    terms_.exempt_bytes = sandbox->bare_bytes + 5 * arena_bytes();
    Sandbox& process = *sandbox->process;
    DescribeArguments(input_, place_.bench.arena(), process.block());
    KDYNO_RETURN_IF_ERROR(PlaceKernel(kernel, place_.artifact_folder, process.folder(),
                                      Placing::kCopy, process.block()));
    const int arena_fd = place_.bench.arena().fd();
    process.Ask(CudaRequest{.kind = CudaRequest::Kind::kLoad,
                            .kernel = name_,
                            .bench = place_.bench.serial(),
                            .has_launch = kernel.has_launch(),
                            .has_device_code = !kernel.device_code().empty(),
                            .launch = launch},
                {&arena_fd, 1});
    KDYNO_RETURN_IF_ERROR(Await(*sandbox, "the load", 1).status());
    return sandbox;
  }

  absl::StatusOr<CallReport> Call(const CallPlan& plan) override {
    const bool was_loaded = !sandbox_.expired();
    KDYNO_ASSIGN_OR_RETURN(const std::shared_ptr<CudaSandbox> sandbox, Load());
    const absl::StatusOr<SandboxReply> reply = AskForCalls(*sandbox, plan);
    if (reply.ok() || ResultOf(reply.status()).ok()) NoteResources(sandbox->block().resources);
    KDYNO_RETURN_IF_ERROR(reply.status());
    CallReport report = {.seconds = reply->seconds, .disturbed = reply->preempted != 0};
    KDYNO_RETURN_IF_ERROR(ReadFindings(*sandbox, plan, report));
    if (plan.untimed) return report;
    // A first call loads code and allocates. Where the gate gave up, the time lacks whatever the
    // host did before that.
    report.retake = !was_loaded || (report.disturbed && ++give_ups_ <= kMostRetakes);
    notes_.caveat = CaveatOf(sandbox->block().timing);
    NoteClocks(report);
    return report;
  }

  // Only a library can have threads of its own.
  void Pause() override {
    if (const std::shared_ptr<CudaSandbox> sandbox = sandbox_.lock(); sandbox && place_.is_private)
      sandbox->process->Pause();
  }

  int64_t resident_bytes() const override {
    return place_.is_private ? kContextBytes + kGpuMemoryPerTensorByte * arena_bytes() : 0;
  }

 private:
  v1::GpuUsage& usage() { return *notes_.fields.mutable_gpu(); }
  int64_t arena_bytes() const { return static_cast<int64_t>(place_.bench.arena().size()); }

  // Only a refusal leaves a context as it was.
  absl::StatusOr<SandboxReply> Await(CudaSandbox& sandbox, std::string_view activity,
                                     int64_t calls) {
    absl::StatusOr<SandboxReply> reply = sandbox.process->AwaitReply(activity, terms_, calls);
    if (reply.ok()) return reply;
    const absl::StatusOr<RunnerResult> failure = ResultOf(reply.status());
    if (!failure.ok() || failure->status() != v1::STATUS_LOAD_ERROR) {
      sandbox.process->End(notes_.output);
      place_.pool.End(sandbox);
    }
    return reply;
  }

  absl::StatusOr<SandboxReply> AskForCalls(CudaSandbox& sandbox, const CallPlan& plan) {
    CudaRequest request = {.kind = CudaRequest::Kind::kCall,
                           .kernel = name_,
                           .poison_round = plan.poison_round,
                           .call = plan.request,
                           .flush = plan.flush_from.has_value(),
                           .untimed = plan.untimed};
    sandbox.block().resources = {};
    if (plan.expected != nullptr) {
      // An untimed call's parcel is not a timed one's.
      request.values = reinterpret_cast<uintptr_t>(plan.expected) + (plan.untimed ? 1 : 0);
      sandbox.process->Ask(request);
      KDYNO_ASSIGN_OR_RETURN(const SandboxReply reply,
                             Await(sandbox, "a call", plan.request.calls));
      if (!sandbox.block().lacks_values) return reply;
    }
    KDYNO_ASSIGN_OR_RETURN(const Mapping parcel,
                           PackParcel(terms_.tensors, input_.arguments_size(), plan));
    const int parcel_fd = parcel.fd();
    sandbox.process->Ask(request, {&parcel_fd, 1});
    return Await(sandbox, "a call", plan.request.calls);
  }

  absl::Status ReadFindings(CudaSandbox& sandbox, const CallPlan& plan, CallReport& report) {
    place_.bench.NoteStaged(plan.inputs, plan.poison_round);
    for (size_t t = 0; t < terms_.tensors.size(); ++t) {
      const TensorSpec& tensor = terms_.tensors[t];
      const TensorFindings findings = sandbox.block().findings[tensor.argument];
      if (findings.has_stray_write) {
        place_.pool.End(sandbox);  // It may have written anywhere.
        return CandidateFailure(v1::STATUS_BAD_WRITE,
                                "it wrote " + DescribeStrayAccess(tensor, findings.stray_offset));
      }
      // A library could forge its findings, but not for what the agent looks at in any case.
      if (!findings.fetched && !MustBeFetched(tensor, t, plan))
        place_.bench.Summarize(t, {.changed = findings.changed, .unwritten = findings.unwritten});
      report.stored |= findings.changed && plan.request.watch[tensor.argument];
    }
    return absl::OkStatus();
  }

  void NoteResources(const KernelResources& resources) {
    if (!resources.known) return;
    usage().set_registers(resources.registers);
    usage().set_shared_bytes(resources.shared_bytes);
    usage().set_local_bytes(resources.local_bytes);
  }

  void NoteClocks(CallReport& report) {
    const std::optional<Monitor::Clocks> clocks = place_.monitor.ReadClocks();
    if (!clocks) return;
    v1::GpuUsage& gpu = usage();
    if (!clocks->throttle_reasons.empty()) {
      report.disturbed = true;
      for (const std::string& reason : clocks->throttle_reasons) {
        if (std::ranges::count(gpu.throttle_reasons(), reason) == 0)
          gpu.add_throttle_reasons(reason);
      }
      if (gpu.throttled_samples() < kMostRetakes) {
        gpu.set_throttled_samples(gpu.throttled_samples() + 1);
        report.retake = true;
        std::this_thread::sleep_for(kCoolDown);
        return;
      }
    }
    // The fastest sample gives the time.
    gpu.set_sm_clock_mhz(std::max(gpu.sm_clock_mhz(), clocks->sm_mhz));
    gpu.set_memory_clock_mhz(std::max(gpu.memory_clock_mhz(), clocks->memory_mhz));
  }

  const Place place_;
  const RunnerInput input_;
  KernelNotes& notes_;
  Sandbox::Terms terms_;
  std::weak_ptr<CudaSandbox> sandbox_;
  uint64_t name_ = 0;
  int give_ups_ = 0;
};

}  // namespace

absl::StatusOr<std::unique_ptr<LoadedKernel>> CudaRig::Load(const RunnerInput& input, Bench& bench,
                                                            LoadOptions options) {
  const v1::Kernel& kernel = input.kernel();
  if (kernel.on_cpu()) return cpu_.Load(input, bench, std::move(options));
  bool is_library = false;
  if (!kernel.has_launch()) {
    KDYNO_ASSIGN_OR_RETURN(const Mapping file,
                           Mapping::OpenReadOnly((artifact_folder_ / kernel.artifact()).c_str()));
    is_library = file.view().starts_with(ELFMAG) || !kernel.libraries().empty();
  }
  auto loaded = std::make_unique<CudaKernel>(
      CudaKernel::Place{pool_, monitor_, artifact_folder_, bench, is_library}, input,
      std::move(options));
  KDYNO_RETURN_IF_ERROR(loaded->Load().status());
  return loaded;
}

}  // namespace kdyno
