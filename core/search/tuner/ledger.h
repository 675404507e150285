#ifndef KDYNO_CORE_SEARCH_TUNER_LEDGER_H_
#define KDYNO_CORE_SEARCH_TUNER_LEDGER_H_

#include <cstddef>
#include <string>
#include <vector>

#include "core/search/tuner/pipeline.h"
#include "core/search/tuner/proposer.h"
#include "kdyno/v1/tuning.pb.h"

namespace kdyno::search {

// One task's accounts: it makes records of results, and keeps its progress and its best few.
class Ledger {
 public:
  // `progress` is what to resume from, and must outlive it.
  Ledger(const v1::TuneSpec& spec, const TuneContext& context, v1::TaskProgress& progress);

  // Takes up stored records, and tells the search of them.
  void Recall(std::vector<v1::Record> records, Outset& outset);

  // With no trials yet.
  Batch NewBatch(size_t task) const;

  // Each returns what is to be stored.
  std::vector<v1::Record> AddTrials(const Outcome& outcome, double elapsed_s);
  v1::Record Disqualify(const Trial& finalist);
  v1::Record Crown(const Trial& winner, double seconds, int rounds);

  std::vector<Candidate> Finalists(size_t count) const;

  const v1::TaskProgress& progress() const { return progress_; }

  // About how long the runner takes for each candidate. It is a guess until one has been measured.
  double trial_seconds() const { return trial_seconds_; }
  bool has_measured() const { return has_measured_; }

 private:
  v1::Record RecordOf(const Trial& trial) const;
  // It can no longer win, whatever its other records say.
  void Drop(const std::string& program);

  const double operations_;
  v1::CompileRequest request_;
  RunnerInput input_;
  v1::TaskProgress& progress_;
  std::vector<v1::Record> contenders_;
  double trial_seconds_;
  bool has_measured_ = false;
};

}  // namespace kdyno::search

#endif  // KDYNO_CORE_SEARCH_TUNER_LEDGER_H_
