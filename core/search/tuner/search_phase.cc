// Keeps the pipeline one batch ahead of the runner, until the budget is spent.
#include <algorithm>
#include <future>
#include <optional>
#include <utility>

#include "core/base/status_macros.h"
#include "core/search/tuner/session.h"

namespace kdyno::search {
namespace {

class SearchPhase {
 public:
  SearchPhase(Session& session, std::vector<std::unique_ptr<Proposer>>& proposers, Builder& builder)
      : session_(session),
        pipeline_(session.pipeline()),
        proposers_(proposers),
        builder_(builder),
        searcher_(1, session.bell()) {}

  absl::Status Run() {
    const absl::Status status = Loop();
    for (size_t task = 0; task < session_.tasks(); ++task) Abandon(task);
    return failure_.ok() ? status : failure_;
  }

 private:
  struct Proposal {
    Budget::Grant grant;
    std::stop_source stop;
    std::future<absl::StatusOr<std::vector<Candidate>>> candidates;
  };

  absl::Status Loop() {
    do {
      KDYNO_RETURN_IF_ERROR(session_.Tick());
      if (proposal_ && IsReady(proposal_->candidates)) TakeProposal();
      Settle(session_.Collect());
      KDYNO_RETURN_IF_ERROR(session_.farm_status());
      time_is_up_ |= session_.budget().SearchSecondsLeft() <= 0;
      for (size_t task = 0; time_is_up_ && task < session_.tasks(); ++task) {
        if (!IsOwed(session_.ledger(task).progress())) Abandon(task);
      }
      // After a mutator's failure, what was already proposed is still measured.
      if (!failure_.ok() && session_.slots() <= 0) break;
      if (failure_.ok() && !proposal_ && std::cmp_less_equal(pipeline_.batches(), slots()))
        Commission();
      const Budget budget = session_.budget();
      pipeline_.Dispatch(session_.slots(), session_.now(), [&](size_t task) -> size_t {
        if (session_.ledger(task).has_measured()) return budget.Room(task);
        return pipeline_.IsMeasuring(task) ? 0 : 1;
      });
    } while (proposal_ || pipeline_.batches() > 0);
    return absl::OkStatus();
  }

  int slots() const { return std::max(0, session_.slots()); }

  void Commission() {
    const std::optional<Budget::Grant> grant = session_.budget().Next();
    if (!grant || (time_is_up_ && !IsOwed(session_.ledger(grant->task).progress()))) return;
    proposal_.emplace(*grant);
    proposal_->candidates = searcher_.Start([this, grant, lessons = std::exchange(lessons_, {}),
                                             stop = proposal_->stop.get_token()] {
      for (const auto& [task, batch] : lessons) proposers_[task]->Learn(batch);
      const auto compute = [&](absl::FunctionRef<void()> work) { builder_.Compute(work, stop); };
      return proposers_[grant->task]->Propose({grant->count, grant->search_seconds, compute, stop});
    });
  }

  void TakeProposal() {
    const Budget::Grant grant = proposal_->grant;
    absl::StatusOr<std::vector<Candidate>> candidates = proposal_->candidates.get();
    proposal_.reset();
    if (!candidates.ok()) {
      failure_ = candidates.status();
      return;
    }
    if (candidates->size() < grant.count) {
      session_.progress().mutable_tasks(grant.task)->set_exhausted(true);
    }
    if (candidates->empty()) return;
    Batch batch = session_.ledger(grant.task).NewBatch(grant.task);
    for (Candidate& candidate : *candidates) batch.trials.push_back({std::move(candidate)});
    pipeline_.Add(std::move(batch));
  }

  void Settle(std::vector<Outcome> outcomes) {
    for (Outcome& outcome : outcomes) {
      session_.Store(session_.ledger(outcome.task).AddTrials(outcome, session_.now()));
      std::vector<Measured>& lesson =
          lessons_.emplace_back(outcome.task, std::vector<Measured>()).second;
      for (Trial& trial : outcome.trials) {
        const bool ok = trial.result.status() == v1::STATUS_OK;
        lesson.push_back({std::move(trial.candidate), ok ? trial.result.time_s() : 0});
      }
    }
  }

  void Abandon(size_t task) {
    if (proposal_ && proposal_->grant.task == task) {
      proposal_->stop.request_stop();
      proposal_.reset();
    }
    Settle(pipeline_.Cancel(task, session_.now()));
  }

  Session& session_;
  Pipeline& pipeline_;
  std::vector<std::unique_ptr<Proposer>>& proposers_;  // Only the searcher uses them.
  Builder& builder_;

  std::optional<Proposal> proposal_;
  std::vector<std::pair<size_t, std::vector<Measured>>> lessons_;  // For the next proposal.
  bool time_is_up_ = false;
  absl::Status failure_;
  Crew searcher_;
};

}  // namespace

absl::Status Search(Session& session, std::vector<std::unique_ptr<Proposer>>& proposers,
                    Builder& builder) {
  return SearchPhase(session, proposers, builder).Run();
}

}  // namespace kdyno::search
