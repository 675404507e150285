// Holds each task's finals, round by round, for as long as there is time.
#include <limits>
#include <map>
#include <utility>

#include "core/base/status_macros.h"
#include "core/search/tuner/finals.h"
#include "core/search/tuner/session.h"

namespace kdyno::search {
namespace {

class Contest {
 public:
  Contest(Session& session, size_t task, std::vector<Candidate> finalists)
      : session_(session), task_(task), finals_(ProgramsOf(finalists)) {
    for (Candidate& finalist : finalists) {
      const std::string program = finalist.program;
      trials_[program] = {std::move(finalist)};
    }
  }

  // Begins a round or cuts one short, as the time allows.
  void Advance() {
    const double budget = session_.spec().time_s();
    double left = budget > 0 ? budget - session_.now() : std::numeric_limits<double>::infinity();
    if (!finals_.winner()) left += Budget::kGraceSeconds;
    if (left <= 0) return CutShort();
    const std::vector<std::string> entrants = finals_.Entrants();
    if (session_.pipeline().Pending(task_) > 0 || entrants.empty() ||
        entrants.size() * seconds_each_ > left) {
      return;
    }
    Batch batch = session_.ledger(task_).NewBatch(task_);
    batch.input.mutable_timing()->set_together(true);
    for (const std::string& program : entrants) {
      batch.trials.push_back({trials_[program].candidate, trials_[program].kernel});
    }
    session_.pipeline().Add(std::move(batch));
  }

  void Settle(Outcome outcome) {
    DisqualifyFailed(outcome);
    std::map<std::string, double> round;
    for (Trial& trial : outcome.trials) {
      if (trial.result.status() != v1::STATUS_OK) continue;
      const std::string program = trial.candidate.program;
      round[program] = trial.result.time_s();
      trials_[program] = std::move(trial);
    }
    finals_.AddRound(round);
    if (!round.empty()) seconds_each_ = outcome.seconds / round.size();
  }

  // A part of a round ranks nothing, but a failure in it counts.
  void CutShort() {
    for (const Outcome& part : session_.pipeline().Cancel(task_, session_.now())) {
      DisqualifyFailed(part);
    }
  }

  void Conclude() {
    CutShort();
    if (const std::optional<Finals::Winner> winner = finals_.winner()) {
      session_.Store({session_.ledger(task_).Crown(trials_[winner->program], winner->seconds,
                                                   winner->rounds)});
    }
  }

 private:
  static std::vector<std::string> ProgramsOf(const std::vector<Candidate>& candidates) {
    std::vector<std::string> programs;
    programs.reserve(candidates.size());
    for (const Candidate& candidate : candidates) programs.push_back(candidate.program);
    return programs;
  }

  void DisqualifyFailed(const Outcome& outcome) {
    for (const Trial& trial : outcome.trials) {
      if (trial.result.status() == v1::STATUS_OK) continue;
      finals_.Disqualify(trial.candidate.program);
      session_.Store({session_.ledger(task_).Disqualify(trial)});
    }
  }

  Session& session_;
  const size_t task_;
  Finals finals_;
  std::map<std::string, Trial> trials_;  // Each finalist's latest.
  double seconds_each_ = 0;              // In the last round.
};

absl::Status RunRounds(Session& session, std::vector<Contest>& contests) {
  while (true) {
    for (Contest& contest : contests) contest.Advance();
    if (session.pipeline().batches() == 0) return absl::OkStatus();
    session.pipeline().Dispatch(session.slots(), session.now(),
                                [](size_t) { return std::numeric_limits<size_t>::max(); });
    KDYNO_RETURN_IF_ERROR(session.Tick());
    for (Outcome& outcome : session.Collect()) contests[outcome.task].Settle(std::move(outcome));
    KDYNO_RETURN_IF_ERROR(session.farm_status());
  }
}

}  // namespace

absl::Status HoldFinals(Session& session) {
  session.progress().set_in_finals(true);
  KDYNO_RETURN_IF_ERROR(session.Commit());
  const Budget budget = session.budget();
  std::vector<Contest> contests;
  for (size_t task = 0; task < session.tasks(); ++task) {
    const size_t count = budget.Finalists(task);
    contests.emplace_back(
        session, task,
        count > 0 ? session.ledger(task).Finalists(count) : std::vector<Candidate>());
  }
  const absl::Status status = RunRounds(session, contests);
  for (Contest& contest : contests) contest.Conclude();
  session.progress().set_in_finals(!status.ok());
  return status;
}

}  // namespace kdyno::search
