#ifndef KDYNO_CORE_SEARCH_TUNER_POOL_H_
#define KDYNO_CORE_SEARCH_TUNER_POOL_H_

#include <cstddef>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "core/base/random.h"
#include "core/search/model/cost_model.h"
#include "core/search/tuner/candidate.h"

namespace kdyno::search {

// Candidates that wait to be chosen. Lowering one costs far more than scoring it again, so they
// stay from round to round. No program leaves it twice.
class Pool {
 public:
  explicit Pool(std::set<std::string> measured) : taken_(std::move(measured)) {}

  // Whether it was new.
  bool Add(Candidate candidate, bool from_user = false);

  // Chooses a candidate past the pool, unless it was chosen before.
  bool Claim(const Candidate& candidate);

  // Scores all, at random if the model is not trained, and drops the worst if there are many.
  absl::Status Rank(const CostModel& model, Random& random);

  // Takes the best, but not too many that are alike, and up to `from_users` whatever their scores.
  std::vector<Candidate> Take(size_t count, size_t from_users, Random& random);

  size_t size() const { return entries_.size(); }
  // The best first, as of the last ranking.
  const Trace& operator[](size_t rank) const { return entries_[rank].candidate.trace; }

 private:
  struct Entry {
    Candidate candidate;
    size_t structure;  // A hash.
    bool from_user;
    float score = 0;
  };

  std::vector<Entry>::iterator Find(const std::string& program);

  std::vector<Entry> entries_;
  std::set<std::string> taken_;
};

}  // namespace kdyno::search

#endif  // KDYNO_CORE_SEARCH_TUNER_POOL_H_
