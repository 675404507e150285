#include "server/tuning/spec.h"

#include <algorithm>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <utility>

#include "absl/strings/str_cat.h"
#include "core/base/api_limits.h"
#include "core/base/require.h"
#include "core/base/status_macros.h"
#include "core/codegen/machine.h"
#include "core/runner/input.h"
#include "core/runner/op_arguments.h"
#include "core/search/mutators/built_in.h"
#include "core/target/routing.h"
#include "server/store/tuning_store.h"
#include "server/tuning/placement.h"

namespace kdyno {
namespace {

constexpr double kSecondsPerTask = 30;
constexpr double kMaxWeight = 1e15;
// Every message of progress holds the best trace of each.
constexpr int kMaxTasks = 1000;
constexpr int kMaxMutators = 100;
constexpr size_t kMaxNameBytes = 1000;

absl::StatusOr<double> CompleteWeight(double weight) {
  KDYNO_RETURN_IF_ERROR(Require(weight >= 0 && weight <= kMaxWeight, "its weight is ", weight,
                                ": give a positive number, up to ", kMaxWeight));
  return weight == 0 ? 1 : weight;
}

// A candidate, but for its kernel.
absl::StatusOr<RunnerInput> InputOf(const v1::TuneSpec& spec, const v1::TuneTask& task) {
  KDYNO_ASSIGN_OR_RETURN(const Workload workload, WorkloadOf(task.workload()));
  RunnerInput input;
  input.mutable_kernel()->mutable_build()->set_error("not yet built");
  SetOp(workload, input);
  *input.mutable_limits() = spec.limits();
  KDYNO_RETURN_IF_ERROR(ValidateInput(input));
  return input;
}

absl::Status CompleteTask(const v1::TuneSpec& spec, v1::TuneTask& task) {
  KDYNO_ASSIGN_OR_RETURN(const RunnerInput input, InputOf(spec, task));
  *task.mutable_workload() = input.check().op();
  KDYNO_ASSIGN_OR_RETURN(const double weight, CompleteWeight(task.weight()));
  task.set_weight(weight);
  return absl::OkStatus();
}

absl::Status CompleteTasks(v1::TuneSpec& spec) {
  KDYNO_RETURN_IF_ERROR(Require(spec.tasks_size() >= 1 && spec.tasks_size() <= kMaxTasks,
                                "there are ", spec.tasks_size(), " workloads: give from 1 to ",
                                kMaxTasks));
  auto given = std::exchange(*spec.mutable_tasks(), {});
  std::map<std::pair<std::string, std::string>, v1::TuneTask*> merged;
  for (int i = 0; i < given.size(); ++i) {
    const absl::Status status = CompleteTask(spec, given[i]);
    KDYNO_RETURN_IF_ERROR(
        given.size() == 1 ? status : WithContext(status, absl::StrCat("workload ", i + 1)));
    const WorkloadKey key = WorkloadKey::Of(given[i].workload());
    if (v1::TuneTask*& task = merged[{key.op, key.fields}]; task == nullptr) {
      *(task = spec.add_tasks()) = given[i];
    } else {
      task->set_weight(task->weight() + given[i].weight());
    }
  }
  return absl::OkStatus();
}

void AddMutators(const Mutators& mutators, v1::TuneSpec& spec) {
  for (const auto& [mutator, weight] : mutators) {
    v1::WeightedMutator& added = *spec.add_mutators();
    added.set_name(mutator->AsString());
    added.set_weight(weight);
  }
}

absl::Status CompleteMutators(const Target& target, v1::TuneSpec& spec) {
  KDYNO_RETURN_IF_ERROR(Require(spec.mutators_size() <= kMaxMutators, "there are ",
                                spec.mutators_size(), " mutators: give up to ", kMaxMutators));
  std::set<std::string> on_client;
  for (v1::WeightedMutator& given : std::exchange(*spec.mutable_mutators(), {})) {
    KDYNO_RETURN_IF_ERROR(Require(!given.name().empty() && given.name().size() <= kMaxNameBytes,
                                  "a mutator needs a name, of up to ", kMaxNameBytes, " bytes"));
    const absl::StatusOr<double> weight = CompleteWeight(given.weight());
    KDYNO_RETURN_IF_ERROR(WithContext(weight.status(), given.name()));
    if (given.on_client()) {
      KDYNO_RETURN_IF_ERROR(Require(on_client.insert(given.name()).second,
                                    "two mutators are named ", given.name(),
                                    ": give each a name of its own"));
      given.set_weight(*weight);
      *spec.add_mutators() = given;
    } else {
      KDYNO_ASSIGN_OR_RETURN(const Mutators mutators, ParseMutators(given.name(), *weight));
      AddMutators(mutators, spec);
    }
  }
  if (spec.mutators().empty()) AddMutators(DefaultMutators(target), spec);
  return absl::OkStatus();
}

absl::Status CompleteBudget(v1::TuneSpec& spec) {
  KDYNO_RETURN_IF_ERROR(Require(spec.time_s() >= 0 && spec.time_s() <= kMaxSeconds, "the time is ",
                                spec.time_s(), " s: give a positive one, up to a year"));
  KDYNO_RETURN_IF_ERROR(Require(spec.trials() >= 0, "the number of trials is ", spec.trials(),
                                ": give a positive one"));
  if (spec.time_s() == 0 && spec.trials() == 0) {
    spec.set_time_s(kSecondsPerTask * spec.tasks_size());
  }
  return absl::OkStatus();
}

absl::Status CheckRunner(const v1::TuneSpec& spec) {
  const std::string& model = spec.placement().device_model();
  if (spec.client_runner().empty()) {
    return Require(!model.starts_with(kRunnerModelPrefix), "the model '", model,
                   "' is a client's runner's: name that in client_runner");
  }
  KDYNO_RETURN_IF_ERROR(Require(spec.client_runner().size() <= kMaxNameBytes,
                                "a runner's name has up to ", kMaxNameBytes, " bytes"));
  return Require(model.empty() || model == absl::StrCat(kRunnerModelPrefix, spec.client_runner()),
                 "a client's runner measures in place of any worker: drop device_model");
}

}  // namespace

absl::StatusOr<v1::Workload> Canonical(const v1::Workload& workload) {
  KDYNO_ASSIGN_OR_RETURN(const Workload parsed, WorkloadOf(workload));
  v1::Workload canonical;
  canonical.set_spelling(parsed.spelling);
  canonical.set_definition(parsed.definition);
  return canonical;
}

absl::StatusOr<v1::TuneSpec> CompleteSpec(v1::TuneSpec spec) {
  KDYNO_RETURN_IF_ERROR(CompleteTasks(spec));
  KDYNO_RETURN_IF_ERROR(CompleteBudget(spec));
  KDYNO_RETURN_IF_ERROR(Require(v1::Strategy_IsValid(spec.strategy()), "unknown strategy ",
                                spec.strategy(), ": upgrade the coordinator"));
  if (spec.strategy() == v1::STRATEGY_UNSPECIFIED) spec.set_strategy(v1::STRATEGY_EVOLUTION);

  KDYNO_ASSIGN_OR_RETURN(const Demand demand, ResolvePlacement(spec.placement()));
  KDYNO_RETURN_IF_ERROR(WithContext(Machine::Of(demand.target).status(), "cannot tune"));
  spec.mutable_placement()->set_target(demand.target.ToJson());
  spec.mutable_placement()->set_threads(demand.threads);
  KDYNO_RETURN_IF_ERROR(CheckRunner(spec));
  KDYNO_RETURN_IF_ERROR(CompleteMutators(demand.target, spec));
  return spec;
}

absl::StatusOr<int64_t> LargestTensorBytes(const v1::TuneSpec& spec) {
  int64_t largest = 0;
  for (const v1::TuneTask& task : spec.tasks()) {
    KDYNO_ASSIGN_OR_RETURN(const RunnerInput input, InputOf(spec, task));
    largest = std::max(largest, TotalTensorBytes(input));
  }
  return largest;
}

}  // namespace kdyno
