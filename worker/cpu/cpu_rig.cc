#include "worker/cpu/cpu_rig.h"

#include <sched.h>

#include <filesystem>
#include <span>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "core/base/status_macros.h"
#include "worker/sandbox/launch.h"

namespace kdyno {
namespace {

constexpr int64_t kSmallBytes = 64 << 20;

// The calling thread goes to the core whose cache has the tensors, and each thread of a pool to a
// core of its own. Left alone, the scheduler wakes them all on whichever core is idle.
void PlaceThreads(pid_t process, std::span<const int> cpus) {
  std::vector<pid_t> threads;
  std::error_code error;
  for (const auto& task :
       std::filesystem::directory_iterator(absl::StrCat("/proc/", process, "/task"), error)) {
    if (pid_t thread; absl::SimpleAtoi(task.path().filename().string(), &thread))
      threads.push_back(thread);
  }
  // One more than the cores is a pool whose caller only waits. Any more must share as they can.
  const bool one_each = threads.size() <= cpus.size() + 1;
  for (size_t i = 0; i < threads.size(); ++i) {
    cpu_set_t cores = {};
    for (size_t c = 0; c < cpus.size(); ++c) {
      if (c == i % cpus.size() || (!one_each && i > 0)) CPU_SET(cpus[c], &cores);
    }
    sched_setaffinity(threads[i], sizeof cores, &cores);
  }
}

class CpuKernel final : public LoadedKernel {
 public:
  CpuKernel(std::unique_ptr<Sandbox> sandbox, Sandbox::Terms terms, Bench& bench,
            std::span<const int> cpus)
      : sandbox_(std::move(sandbox)), terms_(std::move(terms)), bench_(bench), cpus_(cpus) {}

  ~CpuKernel() override {
    // Otherwise the arena or the machine's memory is not free until it has ended.
    if (at_rest_ && resident_bytes() < kSmallBytes) {
      sandbox_->Discard();
    } else {
      sandbox_->End(*terms_.output);
    }
  }

  absl::Status AwaitLoad() { return sandbox_->AwaitReply("the load", terms_).status(); }

  absl::StatusOr<CallReport> Call(const CallPlan& plan) override {
    bench_.Stage(plan.inputs, plan.poison_round);
    if (plan.flush_from) bench_.Flush(*plan.flush_from);
    at_rest_ = false;
    if (cpus_.size() > 1) PlaceThreads(sandbox_->pid(), cpus_);
    sandbox_->Ask(plan.request);
    KDYNO_ASSIGN_OR_RETURN(const SandboxReply reply,
                           sandbox_->AwaitReply("a call", terms_, plan.request.calls));
    at_rest_ = !reply.has_checksum;
    return CallReport{.seconds = reply.seconds,
                      .disturbed = reply.preempted != 0,
                      .checksum = at_rest_ ? std::nullopt : std::optional(reply.checksum),
                      .stored = reply.written.any()};
  }

  void Pause() override { sandbox_->Pause(); }

  int64_t resident_bytes() const override { return sandbox_->resident_bytes(); }

 private:
  const std::unique_ptr<Sandbox> sandbox_;
  const Sandbox::Terms terms_;
  Bench& bench_;
  const std::span<const int> cpus_;
  bool at_rest_ = false;  // Its last call returned, and left no thread that could still run.
};

}  // namespace

absl::StatusOr<std::unique_ptr<LoadedKernel>> CpuRig::Load(const RunnerInput& input, Bench& bench,
                                                           LoadOptions options) {
  KDYNO_ASSIGN_OR_RETURN(std::unique_ptr<Sandbox> sandbox, Sandbox::Create(host_));
  SharedBlock& block = sandbox->block();
  for (const int cpu : cpus_) CPU_SET(cpu, &block.cpus);
  block.layout_seed = options.layout_seed;
  DescribeArguments(input, bench.arena(), block);
  KDYNO_RETURN_IF_ERROR(
      PlaceKernel(input.kernel(), host_.artifact_folder, sandbox->folder(), Placing::kLink, block));
  KDYNO_RETURN_IF_ERROR(sandbox->Fork(bench.arena().fd()));
  KDYNO_RETURN_IF_ERROR(sandbox->AwaitSetUp().status());

  Sandbox::Terms terms =
      Sandbox::Terms::For(input, std::move(options.cancelled), options.notes->output);
  // The arena, and the sandbox's copy of what it restores.
  terms.exempt_bytes = static_cast<int64_t>(bench.arena().size());
  for (const TensorSpec& tensor : terms.tensors) {
    if (tensor.role == v1::ROLE_INOUT) terms.exempt_bytes += static_cast<int64_t>(tensor.bytes());
  }
  auto kernel = std::make_unique<CpuKernel>(std::move(sandbox), std::move(terms), bench, cpus_);
  KDYNO_RETURN_IF_ERROR(kernel->AwaitLoad());
  return kernel;
}

}  // namespace kdyno
