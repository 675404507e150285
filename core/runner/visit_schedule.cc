#include "core/runner/visit_schedule.h"

#include <algorithm>
#include <cmath>

namespace kdyno {
namespace {

constexpr double kLoopSeconds = 100e-6;
// Beyond this, what a context switch evicts no longer shows in a call.
constexpr double kWarmUpBelowSeconds = 200e-6;

// A candidate gets `fewest` visits whatever they cost. Then it is visited until its budget is
// spent, or it has had `most`, or it has had `enough` and they agree.
struct Allowance {
  size_t fewest;
  size_t enough;
  size_t most;
  double budget_seconds;
};

constexpr Allowance kLoser = {.fewest = 3, .enough = 5, .most = 20, .budget_seconds = 0.008};
constexpr Allowance kContender = {.fewest = 5, .enough = 20, .most = 60, .budget_seconds = 0.04};
constexpr Allowance kSteadyAny = {.fewest = 5, .enough = 8, .most = 30, .budget_seconds = 0.006};
constexpr Allowance kLongCall = {.fewest = 2, .enough = 2, .most = 2};

constexpr double kContendsWithin = 1.25;
constexpr double kLongCallSeconds = 1;
constexpr double kAgreement = 0.005;
constexpr double kRestlessAbove = 1.02;
constexpr double kPatiencePerCandidateSeconds = 0.014;

}  // namespace

VisitPlan PlanVisit(double call_seconds, Steadiness steadiness) {
  if (call_seconds >= kWarmUpBelowSeconds)
    return {.warms_up = false, .samples = 1, .calls_per_sample = 1};
  const double calls =
      call_seconds < kLoopBelowSeconds ? kLoopSeconds / std::max(call_seconds, 1e-9) : 1;
  if (steadiness == Steadiness::kSteady)
    return {.warms_up = false, .samples = 1, .calls_per_sample = std::llround(calls)};
  return {.warms_up = true, .samples = 3, .calls_per_sample = std::llround(calls)};
}

std::optional<size_t> VisitSchedule::Next() {
  for (size_t asked = 0; asked < histories_.size(); ++asked) {
    const size_t candidate = turn_++ % histories_.size();
    if (WantsVisit(histories_[candidate])) return candidate;
  }
  return std::nullopt;
}

void VisitSchedule::Record(size_t candidate, double seconds, double cost_seconds) {
  History& history = histories_[candidate];
  history.visits.push_back(seconds);
  history.estimate = QuietestOf(history.visits);
  history.restless = Median(history.visits) > kRestlessAbove * history.estimate.seconds;
  history.cost_seconds += cost_seconds;
}

void VisitSchedule::Drop(size_t candidate) { histories_[candidate] = {.dropped = true}; }

bool VisitSchedule::AwaitsQuiet() const {
  if (steadiness_ == Steadiness::kSteady) return false;
  double patience = 0;
  int standing = 0, restless = 0;
  for (const History& history : histories_) {
    if (history.dropped) continue;
    patience += kPatiencePerCandidateSeconds - history.cost_seconds;
    ++standing;
    restless += history.restless;
  }
  return patience > 0 && 4 * restless > standing;
}

bool VisitSchedule::WantsVisit(const History& history) const {
  if (history.dropped) return false;
  const double seconds = history.estimate.seconds;
  const bool loses = std::ranges::any_of(histories_, [&](const History& other) {
    return !other.visits.empty() && other.estimate.seconds * kContendsWithin < seconds;
  });
  const Allowance& allowance = seconds >= kLongCallSeconds          ? kLongCall
                               : steadiness_ == Steadiness::kSteady ? kSteadyAny
                               : loses                              ? kLoser
                                                                    : kContender;
  const size_t visits = history.visits.size();
  if (visits < allowance.fewest || (visits < kContender.most && AwaitsQuiet())) return true;
  if (visits >= allowance.most || history.cost_seconds >= allowance.budget_seconds) return false;
  return visits < allowance.enough || history.estimate.spread > kAgreement;
}

}  // namespace kdyno
