#ifndef KDYNO_CORE_SEARCH_TUNER_SESSION_H_
#define KDYNO_CORE_SEARCH_TUNER_SESSION_H_

#include <chrono>
#include <deque>
#include <stop_token>
#include <vector>

#include "core/search/tuner/budget.h"
#include "core/search/tuner/crew.h"
#include "core/search/tuner/ledger.h"
#include "core/search/tuner/pipeline.h"
#include "core/search/tuner/tuner.h"

namespace kdyno::search {

// What the search and the finals of one call of Tune share: the clock, the accounts and the way to
// the farm. Only the calling thread uses it.
class Session {
 public:
  Session(const TuneJob& job, Builder& builder, Runner& runner, TuneHost& host,
          std::stop_token stop);

  // In the spec's order.
  Ledger& AddTask(const TuneContext& context);

  // Waits a moment for news, moves the clock on, and commits if that is due. Cancelled on a stop.
  absl::Status Tick();

  // The batches that have ended.
  std::vector<Outcome> Collect();
  // An error once the farm has failed too often to go on.
  absl::Status farm_status() const;

  // They are stored with the next commit.
  void Store(std::vector<v1::Record> records);
  absl::Status Commit();

  // Valid until the next call.
  Budget budget();

  const v1::TuneSpec& spec() const { return spec_; }
  v1::TuneProgress& progress() { return progress_; }
  double now() const { return progress_.elapsed_s(); }
  int slots() const { return slots_; }
  size_t tasks() const { return ledgers_.size(); }
  Ledger& ledger(size_t task) { return ledgers_[task]; }
  Pipeline& pipeline() { return pipeline_; }
  Bell& bell() { return bell_; }

 private:
  const v1::TuneSpec& spec_;
  TuneHost& host_;
  const std::stop_token stop_;
  v1::TuneProgress progress_;
  std::deque<Ledger> ledgers_;
  std::vector<TaskState> states_;
  std::vector<v1::Record> unstored_;

  std::chrono::steady_clock::time_point ticked_ = std::chrono::steady_clock::now();
  double committed_s_;
  int slots_;
  absl::Status loss_;
  int losses_in_a_row_ = 0;

  Bell bell_;
  Pipeline pipeline_;
};

// The two phases. Each leaves nothing in the pipeline.
absl::Status Search(Session& session, std::vector<std::unique_ptr<Proposer>>& proposers,
                    Builder& builder);
absl::Status HoldFinals(Session& session);

}  // namespace kdyno::search

#endif  // KDYNO_CORE_SEARCH_TUNER_SESSION_H_
