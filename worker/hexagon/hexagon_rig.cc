#include "worker/hexagon/hexagon_rig.h"

#include <sched.h>
#include <sys/stat.h>

#include <array>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "core/base/file.h"
#include "core/base/status_macros.h"
#include "core/hexagon/files.h"
#include "core/runner/result.h"
#include "worker/hexagon/address_space.h"
#include "worker/hexagon/faults.h"
#include "worker/hexagon/hexagon_sandbox.h"
#include "worker/hexagon/program.h"
#include "worker/sandbox/launch.h"
#include "worker/sandbox/mapping.h"

namespace kdyno {
namespace {

constexpr double kNominalClockHz = 1e9;
// About how fast QEMU runs. How much checking a reference can afford must not depend on the host,
// or the inputs would, and with them some kernels' counts.
constexpr double kSimulatedPacketsPerSecond = 50e6;
// QEMU's own code and translations.
constexpr int64_t kSimulatorBytes = 32 << 20;

static_assert(sizeof(HexagonMailbox) <= kHexagonPage);

// Refusals of the program are the kernel's fault.
template <typename Value>
absl::StatusOr<Value> OrLoadError(absl::StatusOr<Value> value) {
  if (value.ok()) return value;
  return CandidateFailure(v1::STATUS_LOAD_ERROR, value.status().message());
}

class SimulatedKernel final : public LoadedKernel {
 public:
  // Starts a simulator on `bytes`, which `program` describes, and waits for its harness.
  static absl::StatusOr<std::unique_ptr<SimulatedKernel>> Start(
      const SandboxHost& host, const Simulator& simulator, int cpu, std::string_view bytes,
      HexagonProgram program, const RunnerInput& input, Bench& bench, const LoadOptions& options) {
    KDYNO_ASSIGN_OR_RETURN(std::unique_ptr<Sandbox> sandbox, Sandbox::Create(host));
    KDYNO_ASSIGN_OR_RETURN(Mapping mailbox, Mapping::CreateShared(kHexagonPage));
    SharedBlock& block = sandbox->block();
    CPU_SET(cpu, &block.cpus);
    DescribeArguments(input, bench.arena(), block);
    // A copy, since QEMU runs only files that may be executed.
    KDYNO_RETURN_IF_ERROR(WriteFile(sandbox->folder() / kKernelLink, bytes));
    chmod((sandbox->folder() / kKernelLink).c_str(), S_IRUSR | S_IXUSR);
    KDYNO_RETURN_IF_ERROR(sandbox->Fork(bench.arena().fd()));
    KDYNO_RETURN_IF_ERROR(sandbox->AwaitSetUp().status());

    std::unique_ptr<SimulatedKernel> kernel(new SimulatedKernel(
        std::move(sandbox), std::move(mailbox), std::move(program), input, bench, options));
    KDYNO_RETURN_IF_ERROR(kernel->AwaitHarness(simulator, EntryOf(input)));
    return kernel;
  }

  static std::string EntryOf(const RunnerInput& input) {
    return input.kernel().entry().empty() ? "kernel" : input.kernel().entry();
  }

  ~SimulatedKernel() override { sandbox_->End(notes_.output); }

  absl::StatusOr<CallReport> Call(const CallPlan& plan) override {
    KDYNO_RET_CHECK(plan.request.calls == 1);
    bench_.Stage(plan.inputs, plan.poison_round);
    sandbox_->Ask(plan.request);
    KDYNO_RETURN_IF_ERROR(AwaitReply("a call"));
    const HexagonCounts counts = mailbox().counts;
    const auto packets = static_cast<double>(counts.packets);
    if (!plan.untimed) KeepIfDearest(counts);
    return CallReport{
        .seconds = packets / (plan.untimed ? kSimulatedPacketsPerSecond : kNominalClockHz),
        .stored = AnyChanged(plan.request.watch)};
  }

  void Pause() override { sandbox_->Pause(); }

  int64_t resident_bytes() const override { return sandbox_->resident_bytes(); }

 private:
  SimulatedKernel(std::unique_ptr<Sandbox> sandbox, Mapping shared, HexagonProgram program,
                  const RunnerInput& input, Bench& bench, const LoadOptions& options)
      : sandbox_(std::move(sandbox)),
        mailbox_(std::move(shared)),
        program_(std::move(program)),
        addresses_({sandbox_->block().arguments.begin(),
                    sandbox_->block().arguments.begin() + input.arguments_size()}),
        bench_(bench),
        notes_(*options.notes),
        terms_(Sandbox::Terms::For(input, options.cancelled, notes_.output)) {
    terms_.exempt_bytes = static_cast<int64_t>(bench.arena().size()) + kSimulatorBytes;
    terms_.diagnose = [this](int status) { return DiagnoseEnd(status, mailbox(), notes_.output); };
  }

  HexagonMailbox& mailbox() const {
    return *reinterpret_cast<HexagonMailbox*>(mailbox_.bytes().data());
  }

  absl::Status AwaitHarness(const Simulator& simulator, const std::string& entry) {
    KDYNO_ASSIGN_OR_RETURN(mailbox().entry, OrLoadError(program_.FindFunction(entry)));
    KDYNO_ASSIGN_OR_RETURN(mailbox().prepare,
                           OrLoadError(program_.FindFunction(entry + "_prepare")));
    mailbox().reply_bytes = sizeof(SandboxReply);
    addresses_.Describe(mailbox());
    sandbox_->Ask(StartSimulator(),
                  std::array{bench_.arena().fd(), mailbox_.fd(), simulator.program.get()});
    KDYNO_RETURN_IF_ERROR(AwaitReply("the load"));
    addresses_.PassArguments(mailbox());
    return absl::OkStatus();
  }

  absl::Status AwaitReply(std::string_view activity) {
    KDYNO_RETURN_IF_ERROR(BlameFault(sandbox_->AwaitReply(activity, terms_).status()));
    return sandbox_->CheckUsage(terms_);
  }

  // A kernel goes on after a stray load, so its fault outranks whatever came of that.
  absl::Status BlameFault(absl::Status outcome) const {
    if (mailbox().fault.signal == 0) return outcome;
    return CandidateFailure(DiagnoseFault(mailbox(), program_, addresses_, terms_.tensors));
  }

  void KeepIfDearest(const HexagonCounts& counts) {
    v1::Simulation& kept = *notes_.fields.mutable_simulation();
    if (std::cmp_greater_equal(kept.packets(), counts.packets)) return;
    kept.set_packets(static_cast<int64_t>(counts.packets));
    kept.set_instructions(static_cast<int64_t>(counts.instructions));
    kept.set_hvx_instructions(static_cast<int64_t>(counts.hvx_instructions));
    kept.set_nominal_clock_hz(kNominalClockHz);
  }

  // A store that changes nothing goes unseen here.
  bool AnyChanged(const ArgumentSet& watched) const {
    for (size_t t = 0; t < terms_.tensors.size(); ++t) {
      if (watched[terms_.tensors[t].argument] && bench_.Changed(t)) return true;
    }
    return false;
  }

  const std::unique_ptr<Sandbox> sandbox_;
  const Mapping mailbox_;
  const HexagonProgram program_;
  const AddressSpace addresses_;
  Bench& bench_;
  KernelNotes& notes_;
  Sandbox::Terms terms_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<LoadedKernel>> HexagonRig::Load(const RunnerInput& input,
                                                               Bench& bench, LoadOptions options) {
  if (!input.kernel().libraries().empty()) {
    return CandidateFailure(v1::STATUS_LOAD_ERROR,
                            "the simulator loads no libraries: leave out --lib");
  }
  KDYNO_ASSIGN_OR_RETURN(const std::string bytes,
                         ReadFile(host_.artifact_folder / input.kernel().artifact()));
  KDYNO_ASSIGN_OR_RETURN(HexagonProgram program, OrLoadError(HexagonProgram::Read(bytes)));
  KDYNO_RETURN_IF_ERROR(OrLoadError(program.FindEntry(SimulatedKernel::EntryOf(input))).status());
  if (program.version() > simulator_.newest_version) {
    return CandidateFailure(
        v1::STATUS_LOAD_ERROR,
        absl::StrCat("it was built for hexagonv", program.version(),
                     ", and this worker's QEMU runs up to hexagonv", simulator_.newest_version,
                     ": rebuild it, or install a later QEMU"));
  }
  return SimulatedKernel::Start(host_, simulator_, cpu_, bytes, std::move(program), input, bench,
                                options);
}

absl::Status HexagonRig::Try(int version) {
  const std::string bytes = HexagonProgram::WithVersion(
      std::string(kHexagonEmptyProgram.bytes, kHexagonEmptyProgram.size), version);
  KDYNO_ASSIGN_OR_RETURN(HexagonProgram program, HexagonProgram::Read(bytes));
  KDYNO_ASSIGN_OR_RETURN(const std::shared_ptr<Bench> bench, Bench::Create({}, granularity()));
  KernelNotes notes;
  const absl::Status status =
      SimulatedKernel::Start(host_, simulator_, cpu_, bytes, std::move(program), {}, *bench,
                             {.cancelled = [] { return false; }, .notes = &notes})
          .status();
  if (status.ok()) return absl::OkStatus();
  const absl::StatusOr<RunnerResult> failure = ResultOf(status);
  return absl::FailedPreconditionError(!notes.output.empty() ? notes.output
                                       : failure.ok()        ? failure->message()
                                                             : status.message());
}

}  // namespace kdyno
