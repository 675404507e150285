#include "worker/cuda/sandbox/cuda_sandbox.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cerrno>
#include <cstdio>
#include <map>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "core/base/status_macros.h"
#include "worker/cuda/cuda_protocol.h"
#include "worker/cuda/sandbox/context.h"
#include "worker/cuda/sandbox/device_bench.h"
#include "worker/cuda/sandbox/load_gpu_kernel.h"
#include "worker/cuda/sandbox/module.h"
#include "worker/cuda/sandbox/stopwatch.h"
#include "worker/sandbox/call_timer.h"
#include "worker/sandbox/channel.h"
#include "worker/sandbox/crash_handler.h"
#include "worker/sandbox/sandbox_process.h"

namespace kdyno {
namespace {

// Once or twice, the host may merely have lost its core.
constexpr int kGiveUpsOfAWaitingEntry = 3;

constexpr char kEmptyKernelPtx[] =
    ".version 7.0\n.target sm_60\n.address_size 64\n.visible .entry KdynoNothing() { ret; }\n";

class Server {
 public:
  Server(SharedBlock& block, CudaBlock& cuda, const Context& context, Stopwatch& stopwatch)
      : block_(block), cuda_(cuda), context_(context), stopwatch_(stopwatch) {
    InstallCrashHandler({.report = &block.crash, .symbols = &symbols_});
  }

  [[noreturn]] void Run() {
    while (true) {
      CudaRequest request;
      std::vector<UniqueFd> attached;
      if (!Receive(kSandboxChannel, request, &attached)) _exit(0);
      if (request.kind == CudaRequest::Kind::kUnload) {
        kernels_.erase(request.kernel);
        continue;
      }
      SandboxReply reply;
      absl::Status status = Serve(request, attached, reply);
      // What was queued before a refusal must not run into the next candidate, and may fault. And a
      // broken context, which refuses everything, must not be kept.
      if (absl::Status idle = context_.Synchronize(); !idle.ok() && !absl::IsUnavailable(status))
        status = std::move(idle);
      if (!status.ok()) {
        block_.error.Set(status.message());
        reply.outcome = OutcomeOf(status);
      }
      reply.peak_resident_bytes = PeakResidentBytes();
      std::fflush(stdout);
      Send(kSandboxChannel, reply);
    }
  }

 private:
  struct Loaded {
    std::shared_ptr<DeviceBench> bench;
    std::unique_ptr<GpuKernel> kernel;
    bool called = false;
    int give_ups = 0;  // In a row.
  };

  SandboxReply::Outcome OutcomeOf(const absl::Status& error) const {
    using enum SandboxReply::Outcome;
    if (absl::IsInvalidArgument(error)) return kRefused;
    if (absl::IsResourceExhausted(error)) return kOutOfMemory;
    // A library can break the context in many ways, as by resetting the device.
    const bool is_to_blame = has_library_ && absl::IsInternal(error);
    return absl::IsAborted(error) || is_to_blame ? kRaised : kBroken;
  }

  // Of a step that runs none of a candidate's code. Only a library can be the cause of its failure,
  // and one that has yet to be called is not taken to have filled the GPU.
  absl::Status OwnStep(const absl::Status& status) const {
    const bool may_be_library =
        absl::IsResourceExhausted(status) ? has_called_ && has_library_ : has_library_;
    return status.ok() || may_be_library ? status : absl::UnavailableError(status.message());
  }

  absl::Status Serve(const CudaRequest& request, std::span<UniqueFd> attached,
                     SandboxReply& reply) {
    // A reset of the GPU can ruin a context while it is idle.
    KDYNO_RETURN_IF_ERROR(OwnStep(context_.Synchronize()));
    if (request.kind == CudaRequest::Kind::kSelfTest) return TestSelf();
    if (request.kind == CudaRequest::Kind::kProbe) return Probe();
    if (request.kind == CudaRequest::Kind::kLoad) {
      KDYNO_RET_CHECK(attached.size() == 1);
      return Load(request, std::move(attached[0]));
    }
    KDYNO_RET_CHECK(kernels_.contains(request.kernel));
    Loaded& loaded = kernels_[request.kernel];
    if (!attached.empty()) {
      KDYNO_ASSIGN_OR_RETURN(const Mapping parcel, Mapping::OpenShared(std::move(attached[0])));
      KDYNO_RETURN_IF_ERROR(OwnStep(loaded.bench->Store(request.values, parcel)));
    }
    cuda_.lacks_values = !loaded.bench->Has(request.values);
    return cuda_.lacks_values ? absl::OkStatus() : Call(request, loaded, reply);
  }

  // Does, confined, what every candidate needs: it loads code, maps memory, launches, copies and
  // times.
  absl::Status TestSelf() {
    KDYNO_ASSIGN_OR_RETURN(const auto module, Module::Load(context_, kEmptyKernelPtx));
    KDYNO_ASSIGN_OR_RETURN(Function function, module->Find("KdynoNothing"));
    KDYNO_RETURN_IF_ERROR(context_.SoilSharedMemory(0));
    KDYNO_RETURN_IF_ERROR(function.Launch({}, {}, {}, cuda_.resources));
    KDYNO_RETURN_IF_ERROR(context_.Synchronize());

    KDYNO_RETURN_IF_ERROR(Probe());
    return cuda_.probe_is_wrong ? absl::UnavailableError("the GPU gave a wrong answer")
                                : absl::OkStatus();
  }

  // Times a kernel that fills memory on every multiprocessor, and reads some of that back.
  absl::Status Probe() {
    constexpr size_t kBytes = 1 << 20;
    if (!probe_memory_) {
      KDYNO_ASSIGN_OR_RETURN(probe_memory_, DeviceMemory::Allocate(context_, kBytes));
    }
    const CUdeviceptr start = probe_memory_->address();
    const uint64_t pattern = probe_pattern_ = std::rotl(probe_pattern_, 1);
    KDYNO_ASSIGN_OR_RETURN(
        const Stopwatch::Reading reading,
        stopwatch_.Time({.call = [&] { return context_.Fill(start, pattern, kBytes); }}));
    std::vector<uint64_t> last(kBytes / 16 / sizeof pattern);
    KDYNO_CUDA(context_.driver(), cuMemcpyDtoH, last.data(), start + kBytes - kBytes / 16,
               kBytes / 16);
    cuda_.probe_is_wrong = std::ranges::count(last, pattern) != std::ssize(last);
    // Less than a launch takes is mostly the error of the events.
    cuda_.probe_seconds = reading.gave_up ? 0 : std::max(reading.seconds, 5e-6);
    return absl::OkStatus();
  }

  absl::Status Load(const CudaRequest& request, UniqueFd arena_fd) {
    const std::span arguments(block_.arguments.data(), block_.argument_count);
    if (request.bench != latest_bench_name_) {
      latest_bench_.reset();
      latest_bench_name_ = 0;
      KDYNO_ASSIGN_OR_RETURN(Mapping arena, Mapping::OpenShared(std::move(arena_fd)));
      auto bench = DeviceBench::Create(context_, arguments, std::move(arena));
      KDYNO_RETURN_IF_ERROR(OwnStep(bench.status()));
      latest_bench_ = *std::move(bench);
      latest_bench_name_ = request.bench;
    }
    symbols_ = {};
    KDYNO_ASSIGN_OR_RETURN(
        std::unique_ptr<GpuKernel> kernel,
        LoadGpuKernel(context_, request, block_, latest_bench_->ForKernel(arguments), symbols_));
    has_library_ |= kernel->streams() == Stopwatch::Streams::kAll;
    kernels_[request.kernel] = {latest_bench_, std::move(kernel)};
    return absl::OkStatus();
  }

  TimingMode ModeOf(const Loaded& loaded) {
    // A first call loads code and allocates, and so waits for the GPU.
    if (!loaded.called) return TimingMode::kUntimed;
    if (loaded.give_ups >= kGiveUpsOfAWaitingEntry) return TimingMode::kEntryWaits;
    return stopwatch_.CanQueue(loaded.kernel->streams()) ? TimingMode::kQueued
                                                         : TimingMode::kOldDriver;
  }

  absl::Status Prepare(const CudaRequest& request, DeviceBench& bench) {
    KDYNO_RETURN_IF_ERROR(bench.Stage(request.values, request.poison_round));
    if (!request.untimed) KDYNO_RETURN_IF_ERROR(SettleCache(request, bench));
    // Last, since other kernels may use the same memory as their L1.
    return context_.SoilSharedMemory(request.poison_round);
  }

  absl::Status SettleCache(const CudaRequest& request, DeviceBench& bench) {
    if (request.flush) return stopwatch_.FlushCache();
    // Staging leaves L2 full of dirty lines, inputs among them. Where the tensors do not fit, the
    // kernel would pay for writing those back.
    if (std::cmp_less_equal(bench.bytes(), context_.traits().l2_bytes / 4)) return absl::OkStatus();
    KDYNO_RETURN_IF_ERROR(stopwatch_.FlushCache());
    return bench.Warm();
  }

  absl::Status Call(const CudaRequest& request, Loaded& loaded, SandboxReply& reply) {
    DeviceBench& bench = *loaded.bench;
    Stopwatch::Task task = {.call = [&] { return loaded.kernel->Call(); },
                            .streams = loaded.kernel->streams(),
                            .mode = request.untimed ? TimingMode::kUntimed : ModeOf(loaded),
                            .calls = request.call.calls};
    if (request.call.restore.any())
      task.restore = [&] { return bench.Restore(request.call.restore); };
    KDYNO_RETURN_IF_ERROR(OwnStep(Prepare(request, bench)));
    const absl::StatusOr<Stopwatch::Reading> reading = stopwatch_.Time(task);
    cuda_.resources = loaded.kernel->resources();
    cuda_.timing = task.mode;
    // One of TVM's launches can be refused after others have run.
    if (!reading.ok()) bench.PaintRedZones().IgnoreError();
    KDYNO_RETURN_IF_ERROR(reading.status());
    loaded.called = has_called_ = true;
    if (task.mode == TimingMode::kQueued)
      loaded.give_ups = reading->gave_up ? loaded.give_ups + 1 : 0;
    reply.seconds = reading->seconds;
    reply.preempted = reading->gave_up;
    return OwnStep(bench.Inspect(cuda_.findings));
  }

  SharedBlock& block_;
  CudaBlock& cuda_;
  const Context& context_;
  Stopwatch& stopwatch_;
  Symbols symbols_;  // Of the latest load.
  std::map<uint64_t, Loaded> kernels_;
  std::shared_ptr<DeviceBench> latest_bench_;
  uint64_t latest_bench_name_ = 0;
  std::unique_ptr<DeviceMemory> probe_memory_;
  uint64_t probe_pattern_ = 0x01234567'89abcdef;
  bool has_library_ = false;
  bool has_called_ = false;
};

}  // namespace

absl::Status RunCudaSandbox(SharedBlock& block, int memory_fd, const Confinement& confinement) {
  void* memory = mmap(nullptr, sizeof(CudaBlock), PROT_READ | PROT_WRITE, MAP_SHARED, memory_fd, 0);
  if (memory == MAP_FAILED) return absl::ErrnoToStatus(errno, "cannot map the agent's memory");
  CudaBlock& cuda = *static_cast<CudaBlock*>(memory);
  const bool confined = !cuda.unconfined;

  // Landlock binds only the threads that start after it, so it precedes the driver's. The filter
  // binds them all, so it can follow, and need not allow the sockets that the driver starts with.
  KDYNO_RETURN_IF_ERROR(Confinement::MoveIn(block));
  if (confined) KDYNO_RETURN_IF_ERROR(confinement.LimitFiles(block, kSandboxChannel));
  KDYNO_ASSIGN_OR_RETURN(const std::unique_ptr<Context> context, Context::Create());
  KDYNO_ASSIGN_OR_RETURN(const std::unique_ptr<Stopwatch> stopwatch,
                         Stopwatch::Create(*context, block.calls_done));
  KDYNO_RETURN_IF_ERROR(context->Synchronize());
  Server server(block, cuda, *context, *stopwatch);
  if (confined) KDYNO_RETURN_IF_ERROR(confinement.LimitSystemCalls());
  Send(kSandboxChannel, SandboxReply{.peak_resident_bytes = PeakResidentBytes()});
  server.Run();
}

}  // namespace kdyno
