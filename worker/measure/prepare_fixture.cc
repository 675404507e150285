#include "worker/measure/prepare_fixture.h"

#include <algorithm>
#include <memory>
#include <string>

#include "absl/strings/str_cat.h"
#include "core/base/file.h"
#include "core/base/status_macros.h"
#include "core/base/text.h"
#include "core/runner/input.h"
#include "core/runner/op_fixture.h"
#include "core/runner/result.h"
#include "worker/measure/bench.h"
#include "worker/sandbox/sandbox.h"

namespace kdyno {
namespace {

// A tight limit is meant for the candidates, and a reference is often slow.
RunnerInput ReferenceAsInput(RunnerInput input) {
  *input.mutable_kernel() = input.check().reference();
  v1::Limits& limits = *input.mutable_limits();
  limits.set_timeout_s(std::max(TimeoutSeconds(limits), TimeoutSeconds({})));
  limits.set_memory_bytes(std::max(MemoryLimitBytes(limits), MemoryLimitBytes({})));
  return input;
}

}  // namespace

absl::StatusOr<Fixture> PrepareFixture(const RunnerInput& input, Rig& rig,
                                       const std::filesystem::path& artifact_folder,
                                       int64_t machine_bytes,
                                       const std::function<bool()>& cancelled) {
  const auto read = [&](const std::string& digest) { return ReadFile(artifact_folder / digest); };
  const int64_t spare_bytes = machine_bytes / 4 * 3;
  if (input.check().has_op()) return BuildOpFixture(input, read, spare_bytes, cancelled);
  if (const int64_t needed = BytesToBuildFixture(input);
      input.check().has_reference() && needed > spare_bytes) {
    return CandidateFailure(
        v1::STATUS_REFERENCE_ERROR,
        absl::StrCat("checking these tensors against a reference needs ", FormatBytes(needed),
                     " of the worker's ", FormatBytes(machine_bytes),
                     ": use smaller ones, or expected values"));
  }
  const std::vector<TensorSpec> tensors = TensorsOf(input);
  KernelNotes notes;
  std::shared_ptr<Bench> bench;
  std::unique_ptr<LoadedKernel> kernel;
  const auto call_reference = [&](const TensorValues& inputs,
                                  uint64_t poison_round) -> absl::StatusOr<ReferenceCall> {
    if (cancelled()) return Cancelled();
    if (!kernel) {
      KDYNO_ASSIGN_OR_RETURN(bench, Bench::Create(tensors, rig.granularity()));
      KDYNO_ASSIGN_OR_RETURN(kernel, rig.Load(ReferenceAsInput(input), *bench,
                                              {.cancelled = cancelled, .notes = &notes}));
    }
    KDYNO_ASSIGN_OR_RETURN(
        const CallReport report,
        kernel->Call({.inputs = inputs, .poison_round = poison_round, .untimed = true}));
    kernel->Pause();
    KDYNO_RETURN_IF_ERROR(bench->RequireCleanCall(tensors, report.checksum));
    return ReferenceCall{bench->CopyOutputs(), report.seconds};
  };

  absl::StatusOr<Fixture> fixture = BuildFixture(input, read, call_reference);
  if (fixture.ok()) return fixture;
  KDYNO_ASSIGN_OR_RETURN(const RunnerResult failure, ResultOf(fixture.status()));
  if (failure.status() == v1::STATUS_CANCELLED) return fixture;
  kernel.reset();
  RunnerResult result =
      FailedResult(v1::STATUS_REFERENCE_ERROR,
                   absl::StrCat("the reference failed, so this candidate was not judged. ",
                                StatusName(failure.status()), ": ", failure.message()));
  result.set_output(ToValidUtf8(notes.output));
  return CandidateFailure(result);
}

}  // namespace kdyno
