#include "client/own_code.h"

#include <algorithm>
#include <optional>

#include "absl/functional/function_ref.h"
#include "core/base/status_macros.h"
#include "core/base/text.h"
#include "core/runner/op_arguments.h"
#include "core/schedule/stored/stored_trace.h"
#include "core/search/mutators/catching.h"

namespace kdyno {
namespace {

// What went wrong in a user's code, or nothing.
std::string ErrorOf(absl::FunctionRef<absl::Status()> call) {
  const absl::Status status = search::Catching(call);
  if (status.ok()) return "";
  return status.message().empty() ? "it gave no cause" : ToValidUtf8(status.message());
}

}  // namespace

absl::Status AddToSpec(const OwnCode& code, v1::TuneSpec& spec) {
  if (code.runner_name.empty() == static_cast<bool>(code.measure)) {
    return absl::InvalidArgumentError("a runner needs both runner_name and measure");
  }
  if (code.measure) spec.set_client_runner(code.runner_name);
  for (const auto& [mutator, weight] : code.mutators) {
    if (mutator == nullptr) return absl::InvalidArgumentError("a mutator is null");
    v1::WeightedMutator& named = *spec.add_mutators();
    named.set_name(mutator->AsString());
    named.set_weight(weight);
    named.set_on_client(true);
  }
  return absl::OkStatus();
}

v1::MutateAnswer MutateAnswerer::Answer(const v1::TuneSpec& spec, const v1::MutateCall& call) {
  v1::MutateAnswer answer;
  answer.set_call(call.call());
  answer.set_error(ErrorOf([&]() -> absl::Status {
    KDYNO_ASSIGN_OR_RETURN(Mutator* const mutator, CloneFor(spec, call));
    KDYNO_ASSIGN_OR_RETURN(const Trace trace, FromMessage(call.trace()));
    Random random(call.seed());
    KDYNO_ASSIGN_OR_RETURN(const std::optional<Trace> mutant, mutator->Apply(trace, random));
    if (mutant) *answer.mutable_trace() = ToMessage(*mutant);
    return absl::OkStatus();
  }));
  return answer;
}

absl::StatusOr<Mutator*> MutateAnswerer::CloneFor(const v1::TuneSpec& spec,
                                                  const v1::MutateCall& call) {
  std::unique_ptr<Mutator>& kept = clones_[{call.task(), call.mutator()}];
  if (kept != nullptr) return kept.get();
  KDYNO_RET_CHECK(call.task() >= 0 && call.task() < spec.tasks_size());
  KDYNO_RET_CHECK(call.mutator() >= 0 && call.mutator() < spec.mutators_size());
  const auto own = std::ranges::find(mutators_, spec.mutators(call.mutator()).name(),
                                     [](const auto& each) { return each.mutator->AsString(); });
  if (own == mutators_.end()) return absl::NotFoundError("the client has no mutator of this name");

  KDYNO_ASSIGN_OR_RETURN(Workload workload, WorkloadOf(spec.tasks(call.task()).workload()));
  KDYNO_ASSIGN_OR_RETURN(Target target, Target::Parse(call.target()));
  std::unique_ptr<Mutator> clone = own->mutator->Clone();
  if (clone == nullptr) return absl::InvalidArgumentError("its Clone() returned null");
  KDYNO_RETURN_IF_ERROR(clone->InitializeWithTuneContext({std::move(workload), std::move(target)}));
  kept = std::move(clone);
  return kept.get();
}

v1::MeasureAnswer AnswerWith(const MeasureFunction& measure, const v1::MeasureCall& call) {
  v1::MeasureAnswer answer;
  answer.set_call(call.call());
  answer.set_error(ErrorOf([&]() -> absl::Status {
    if (!measure) return absl::NotFoundError("the client has no runner");
    Artifacts objects;
    for (const v1::Artifact& object : call.artifacts()) objects.Add(object.data());
    const std::vector<RunnerInput> inputs(call.inputs().begin(), call.inputs().end());
    KDYNO_ASSIGN_OR_RETURN(std::vector<RunnerResult> results, measure(inputs, objects));
    for (RunnerResult& result : results) {
      // Other bytes would make the whole answer unreadable.
      result.set_message(ToValidUtf8(result.message()));
      result.set_output(ToValidUtf8(result.output()));
      *answer.add_results() = std::move(result);
    }
    return absl::OkStatus();
  }));
  return answer;
}

}  // namespace kdyno
