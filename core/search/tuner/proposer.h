// The strategies that choose what to measure next.
#ifndef KDYNO_CORE_SEARCH_TUNER_PROPOSER_H_
#define KDYNO_CORE_SEARCH_TUNER_PROPOSER_H_

#include <cstdint>
#include <functional>
#include <memory>
#include <set>
#include <stop_token>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "core/search/model/cost_model.h"
#include "core/search/mutators/mutator.h"
#include "core/search/tuner/candidate.h"

namespace kdyno::search {

struct Measured {
  Candidate candidate;
  double seconds;  // Zero if it failed.
};

// A stored record. It is lowered only if there is time to learn from it.
struct Recalled {
  std::string spelling;
  std::string definition;
  Trace trace;
  double seconds;  // Zero if it failed.
};

// What a search for one workload begins with.
struct Outset {
  TuneContext context;
  Machine machine;
  uint64_t seed;
  std::set<std::string> measured;  // Digests of programs.
  std::vector<Recalled> own;
  std::vector<Recalled> others;  // Of other workloads.
};

struct Order {
  size_t count;
  // How long to spend on finding better ones. If zero, a fixed amount of work is done, which makes
  // the search repeatable.
  double seconds;
  // Runs heavy work on a core where it disturbs no timing. It may skip that once stopped.
  std::function<void(absl::FunctionRef<void()>)> compute;
  std::stop_token stop;
};

// For one workload. Not thread-safe.
class Proposer {
 public:
  virtual ~Proposer() = default;

  // Takes the results of one batch.
  virtual void Learn(const std::vector<Measured>& batch) = 0;

  // Programs that were never measured or proposed. Fewer than ordered if it was stopped, or if it
  // can find no more.
  virtual absl::StatusOr<std::vector<Candidate>> Propose(const Order& order) = 0;
};

// A search space counts as exhausted when this many attempts in a row find nothing new.
inline constexpr int kMostFruitlessAttempts = 256;

std::unique_ptr<Proposer> MakeRandomSearch(Outset outset);

// `model` must outlive it.
absl::StatusOr<std::unique_ptr<Proposer>> MakeEvolution(Outset outset, const Mutators& mutators,
                                                        CostModel& model);

}  // namespace kdyno::search

#endif  // KDYNO_CORE_SEARCH_TUNER_PROPOSER_H_
