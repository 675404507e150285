#include "core/search/mutators/guessing_mutator.h"

#include <algorithm>
#include <utility>

#include "core/base/status_macros.h"
#include "core/search/space.h"

namespace kdyno::search {
namespace {

constexpr int kMostGuesses = 16;
constexpr size_t kMostReplayed = 32;

}  // namespace

absl::Status GuessingMutator::InitializeWithTuneContext(const TuneContext& context) {
  context_ = context;
  replayed_.clear();
  return absl::OkStatus();
}

absl::StatusOr<std::optional<Trace>> GuessingMutator::Apply(const Trace& trace, Random& random) {
  if (!context_) return absl::FailedPreconditionError(AsString() + " has not been initialized");
  KDYNO_ASSIGN_OR_RETURN(const Schedule parent, ReplayUpTo(trace, trace.size()));
  for (int i = 0; i < kMostGuesses; ++i) {
    std::optional<Trace> guess = Guess(parent.trace(), random);
    if (!guess) continue;
    const absl::StatusOr<Schedule> mutant = ReplayUpTo(*guess, guess->size());
    if (mutant.ok() && CheckFits(*mutant, context_->target).ok()) return guess;
  }
  return std::nullopt;
}

absl::StatusOr<Schedule> GuessingMutator::ReplayUpTo(const Trace& trace, size_t step) const {
  const Trace steps(trace.begin(), trace.begin() + step);
  const auto known = std::ranges::find(replayed_, steps, &Schedule::trace);
  if (known != replayed_.end()) return *known;
  KDYNO_ASSIGN_OR_RETURN(Schedule schedule,
                         Schedule::Replay(context_->workload.computation, steps));
  if (replayed_.size() == kMostReplayed) replayed_.pop_front();
  return replayed_.emplace_back(std::move(schedule));
}

}  // namespace kdyno::search
