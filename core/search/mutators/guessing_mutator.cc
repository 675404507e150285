#include "core/search/mutators/guessing_mutator.h"

#include "core/base/status_macros.h"

namespace kdyno::search {
namespace {

constexpr int kMostGuesses = 16;

}  // namespace

absl::Status GuessingMutator::InitializeWithTuneContext(const TuneContext& context) {
  context_ = context;
  return absl::OkStatus();
}

absl::StatusOr<std::optional<Trace>> GuessingMutator::Apply(const Trace& trace, Random& random) {
  if (!context_) return absl::FailedPreconditionError(AsString() + " has not been initialized");
  KDYNO_ASSIGN_OR_RETURN(const Schedule parent, ReplayUpTo(trace, trace.size()));
  for (int i = 0; i < kMostGuesses; ++i) {
    std::optional<Trace> guess = Guess(parent.trace(), random);
    if (!guess) continue;
    const absl::StatusOr<Schedule> mutant = ReplayUpTo(*guess, guess->size());
    if (mutant.ok() && mutant->Lower().ok()) return guess;
  }
  return std::nullopt;
}

absl::StatusOr<Schedule> GuessingMutator::ReplayUpTo(const Trace& trace, size_t step) const {
  return Schedule::Replay(context_->workload.computation, {trace.begin(), trace.begin() + step});
}

}  // namespace kdyno::search
