#ifndef KDYNO_CORE_SEARCH_MUTATORS_GUESSING_MUTATOR_H_
#define KDYNO_CORE_SEARCH_MUTATORS_GUESSING_MUTATOR_H_

#include <cstddef>
#include <deque>
#include <optional>

#include "core/schedule/schedule.h"
#include "core/search/mutators/mutator.h"

namespace kdyno::search {

// What the built-in mutators share: they guess a change, and keep it only if it replays and lowers.
class GuessingMutator : public Mutator {
 public:
  absl::Status InitializeWithTuneContext(const TuneContext& context) override;
  absl::StatusOr<std::optional<Trace>> Apply(const Trace& trace, Random& random) final;

  // A change that may be illegal, for a caller that lowers it anyway. `trace` is that of a
  // Schedule, or an earlier guess.
  virtual std::optional<Trace> Guess(const Trace& trace, Random& random) = 0;

 protected:
  const TuneContext& context() const { return *context_; }

  // The schedule just before a step.
  absl::StatusOr<Schedule> ReplayUpTo(const Trace& trace, size_t step) const;

 private:
  std::optional<TuneContext> context_;
  // A search has few parents, and asks for the same steps of them again and again.
  mutable std::deque<Schedule> replayed_;
};

}  // namespace kdyno::search

#endif  // KDYNO_CORE_SEARCH_MUTATORS_GUESSING_MUTATOR_H_
