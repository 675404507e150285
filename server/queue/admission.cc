#include "server/queue/admission.h"

#include <algorithm>
#include <optional>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "core/base/api_limits.h"
#include "core/base/digest.h"
#include "core/base/status_macros.h"
#include "core/runner/input.h"
#include "core/runner/result.h"
#include "core/target/launch.h"
#include "core/target/routing.h"
#include "server/queue/canonical_bytes.h"
#include "server/queue/ids.h"

namespace kdyno {
namespace {

using Artifacts = google::protobuf::RepeatedPtrField<v1::Artifact>;

// Calls `check` on each input, and names the input in an error.
absl::Status ForEachInput(const std::vector<RunnerInput>& inputs,
                          absl::FunctionRef<absl::Status(int, const RunnerInput&)> check) {
  for (int i = 0; i < std::ssize(inputs); ++i) {
    if (const absl::Status status = check(i, inputs[i]); !status.ok()) {
      const std::string& name = inputs[i].name();
      return WithContext(status, absl::StrCat("input ", i, name.empty() ? "" : " (" + name + ")"));
    }
  }
  return absl::OkStatus();
}

absl::Status Store(const Artifacts& attached, const std::string& owner, ArtifactStore& artifacts) {
  ArtifactStore::Writer writer(artifacts, owner);
  for (const v1::Artifact& artifact : attached) {
    KDYNO_RETURN_IF_ERROR(writer.Append(artifact.data()));
    KDYNO_RETURN_IF_ERROR(writer.End(artifact.digest()).status());
  }
  return writer.Commit();
}

absl::Status CheckArtifacts(const RunnerInput& input, const ArtifactStore::Sizes& sizes) {
  for (const ArtifactUse& use : ArtifactsOf(input)) {
    const auto stored = sizes.find(use.digest);
    if (stored == sizes.end()) {
      return absl::FailedPreconditionError(absl::StrCat(
          "artifact ", use.digest, " is not stored: upload it, or attach it to the request"));
    }
    if (use.size && use.size != stored->second) {
      return absl::InvalidArgumentError(absl::StrCat(
          "artifact ", use.digest, " has ", stored->second, " bytes and its tensor has ", *use.size,
          ": correct the tensor's shape or dtype"));
    }
  }
  return absl::OkStatus();
}

absl::Status CheckLaunches(const RunnerInput& input) {
  const v1::Kernel& reference = input.check().reference();
  if (!input.kernel().has_launch() && !reference.has_launch()) return absl::OkStatus();
  KDYNO_ASSIGN_OR_RETURN(const Demand demand, ResolvePlacement(input.placement()));
  KDYNO_RETURN_IF_ERROR(CheckLaunch(input.kernel().launch(), demand.target));
  return WithContext(CheckLaunch(reference.launch(), demand.target), "reference");
}

std::string DigestOfInputs(const std::vector<RunnerInput>& inputs) {
  Digester digester;
  for (const RunnerInput& input : inputs) {
    const std::string bytes = CanonicalBytes(input);
    digester.Add(absl::StrCat(bytes.size(), ":", bytes));
  }
  return std::move(digester).Finish();
}

absl::StatusOr<Submission> AdmitValid(std::vector<RunnerInput> inputs, const Artifacts& attached,
                                      const std::string& request_id, const std::string& owner,
                                      ArtifactStore& artifacts, double queue_timeout_s) {
  Submission submission = {
      .record = {.id = NewBatchId(),
                 .name = inputs.empty() ? "" : inputs.front().name(),
                 .request_id = request_id,
                 .request_digest = request_id.empty() ? "" : DigestOfInputs(inputs),
                 // Before its artifacts are looked up, since this time is what keeps them.
                 .create_time = absl::Now(),
                 .owner = owner},
      .lanes = std::vector<int>(inputs.size()),
      .batch = std::make_shared<Batch>()};
  submission.batch->owner = owner;
  for (RunnerInput& input : inputs) {
    if (input.limits().has_queue_timeout_s()) continue;
    input.mutable_limits()->set_queue_timeout_s(queue_timeout_s);
  }
  if (inputs.size() == 2 && inputs[0].timing().has_paired()) {
    // A pair waits together.
    const double longer =
        std::max(inputs[0].limits().queue_timeout_s(), inputs[1].limits().queue_timeout_s());
    for (RunnerInput& input : inputs) input.mutable_limits()->set_queue_timeout_s(longer);
  }

  KDYNO_RETURN_IF_ERROR(ForEachInput(inputs, [&](int position, const RunnerInput& input) {
    const v1::Build& build = input.kernel().build();
    if (build.error().empty()) {
      KDYNO_RETURN_IF_ERROR(CheckLaunches(input));
      KDYNO_RETURN_IF_ERROR(submission.batch->Add(position, input));
      submission.lanes[position] = submission.batch->jobs.at(position).lane->number;
      return absl::OkStatus();
    }
    RunnerResult& result = submission.unbuilt[position];
    result = FailedResult(build.no_worker() ? v1::STATUS_NO_WORKER : v1::STATUS_BUILD_ERROR,
                          build.error());
    *result.mutable_build() = build;
    return absl::OkStatus();
  }));
  KDYNO_RETURN_IF_ERROR(Store(attached, owner, artifacts));
  std::set<std::string> digests;
  for (const RunnerInput& input : inputs) {
    for (ArtifactUse& use : ArtifactsOf(input)) digests.insert(std::move(use.digest));
  }
  KDYNO_ASSIGN_OR_RETURN(const ArtifactStore::Sizes sizes, artifacts.Use(owner, digests));
  KDYNO_RETURN_IF_ERROR(ForEachInput(
      inputs, [&](int, const RunnerInput& input) { return CheckArtifacts(input, sizes); }));
  submission.inputs = std::move(inputs);
  return submission;
}

absl::Status CheckComparable(const RunnerInput& a, const RunnerInput& b) {
  const auto differ = [](std::string_view field) {
    return absl::InvalidArgumentError(
        absl::StrCat("a and b differ in their ", field, ": give both the same"));
  };
  if (!std::ranges::equal(a.arguments(), b.arguments(), {}, CanonicalBytes, CanonicalBytes)) {
    return differ("arguments");
  }
  if (CanonicalBytes(a.placement()) != CanonicalBytes(b.placement())) return differ("placement");
  if (CanonicalBytes(a.check()) != CanonicalBytes(b.check())) return differ("check");
  if (a.timing().cold() != b.timing().cold()) return differ("timing.cold");
  if (a.timing().method_case() != v1::Timing::METHOD_NOT_SET ||
      b.timing().method_case() != v1::Timing::METHOD_NOT_SET) {
    return absl::InvalidArgumentError("a comparison has its own timing: give no timing method");
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Submission> Admit(const v1::RunRequest& request, const std::string& owner,
                                 ArtifactStore& artifacts, double queue_timeout_s) {
  if (request.inputs_size() > kMaxFuturesPerCall) {
    return absl::ResourceExhaustedError(absl::StrCat("the batch has ", request.inputs_size(),
                                                     " inputs, and the limit is ",
                                                     kMaxFuturesPerCall, ": split it"));
  }
  std::vector<RunnerInput> inputs(request.inputs().begin(), request.inputs().end());
  KDYNO_RETURN_IF_ERROR(ValidateInputs(inputs));
  KDYNO_RETURN_IF_ERROR(ForEachInput(inputs, [](int, const RunnerInput& input) {
    return input.timing().has_paired()
               ? absl::InvalidArgumentError("Run takes no paired timing: call Compare")
               : absl::OkStatus();
  }));
  return AdmitValid(std::move(inputs), request.artifacts(), request.request_id(), owner, artifacts,
                    queue_timeout_s);
}

absl::StatusOr<Submission> Admit(const v1::CompareRequest& request, const std::string& owner,
                                 ArtifactStore& artifacts, double queue_timeout_s) {
  std::vector<RunnerInput> inputs = {request.a(), request.b()};
  KDYNO_RETURN_IF_ERROR(ValidateInputs(inputs));
  KDYNO_RETURN_IF_ERROR(CheckComparable(request.a(), request.b()));
  for (RunnerInput& input : inputs) input.mutable_timing()->mutable_paired();
  return AdmitValid(std::move(inputs), request.artifacts(), request.request_id(), owner, artifacts,
                    queue_timeout_s);
}

}  // namespace kdyno
