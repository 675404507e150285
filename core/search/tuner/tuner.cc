#include "core/search/tuner/tuner.h"

#include <cmath>
#include <utility>

#include "core/base/status_macros.h"
#include "core/runner/op_arguments.h"
#include "core/search/mutators/built_in.h"
#include "core/search/tuner/session.h"

namespace kdyno {
namespace {

absl::Status Validate(const TuneJob& job) {
  const v1::TuneSpec& spec = job.spec;
  if (spec.tasks().empty()) return absl::InvalidArgumentError("there is no workload to tune");
  if (!std::isfinite(spec.time_s()) || spec.time_s() < 0 || spec.trials() < 0 ||
      (spec.time_s() == 0 && spec.trials() == 0)) {
    return absl::InvalidArgumentError("the budget must be a positive time or number of trials");
  }
  for (const v1::TuneTask& task : spec.tasks()) {
    if (!std::isfinite(task.weight()) || task.weight() < 0) {
      return absl::InvalidArgumentError(
          absl::StrCat(task.workload().spelling(), " has the weight ", task.weight()));
    }
  }
  if (!v1::Strategy_IsValid(spec.strategy())) {
    return absl::InvalidArgumentError(absl::StrCat("there is no strategy ", spec.strategy()));
  }
  if (!job.progress.tasks().empty() && job.progress.tasks_size() != spec.tasks_size()) {
    return absl::InvalidArgumentError("the progress is that of another job");
  }
  return absl::OkStatus();
}

absl::StatusOr<Target> TargetOf(const v1::Placement& placement) {
  KDYNO_ASSIGN_OR_RETURN(Target target, Target::Parse(placement.target()));
  if (target.kind().threads_option.empty() || placement.threads() <= 0 ||
      placement.threads() == target.GetInt("num-cores").value_or(1)) {
    return target;
  }
  TargetOptions options = target.options();
  options["kind"] = std::string(target.kind().name);
  options["num-cores"] = int64_t{placement.threads()};
  return Target::Create(std::move(options));
}

// A search that resumes, or that has records, must not begin by drawing all those again.
uint64_t SeedOf(uint64_t seed, size_t task, size_t measured) {
  return Random(Random(Random(seed).Bits() + task).Bits() + measured).Bits();
}

}  // namespace

absl::Status Tune(const TuneJob& job, Builder& builder, Runner& runner, TuneHost& host,
                  const std::stop_token& stop) {
  KDYNO_RETURN_IF_ERROR(Validate(job));
  KDYNO_ASSIGN_OR_RETURN(const Target target, TargetOf(job.spec.placement()));
  KDYNO_ASSIGN_OR_RETURN(const Machine machine, Machine::Of(target));
  const Mutators mutators = job.mutators.empty() ? DefaultMutators(target) : job.mutators;

  search::Session session(job, builder, runner, host, stop);
  search::CostModel model;
  std::vector<std::unique_ptr<search::Proposer>> proposers;
  for (const v1::TuneTask& task : job.spec.tasks()) {
    KDYNO_ASSIGN_OR_RETURN(Workload workload, WorkloadOf(task.workload()));
    KDYNO_ASSIGN_OR_RETURN(std::vector<v1::Record> records, host.Recall(task.workload()));
    search::Outset outset = {.context = {std::move(workload), target}, .machine = machine};
    session.AddTask(outset.context).Recall(std::move(records), outset);
    outset.seed = SeedOf(job.spec.seed(), proposers.size(), outset.measured.size());
    if (job.spec.strategy() == v1::STRATEGY_RANDOM) {
      proposers.push_back(search::MakeRandomSearch(std::move(outset)));
    } else {
      KDYNO_ASSIGN_OR_RETURN(proposers.emplace_back(),
                             search::MakeEvolution(std::move(outset), mutators, model));
    }
  }

  absl::Status status = session.Commit();
  if (status.ok() && !job.progress.in_finals())
    status = search::Search(session, proposers, builder);
  if (status.ok()) status = search::HoldFinals(session);
  status.Update(session.Commit());
  return status;
}

}  // namespace kdyno
