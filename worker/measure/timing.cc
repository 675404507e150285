#include "worker/measure/timing.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <memory>
#include <random>
#include <vector>

#include "core/base/status_macros.h"
#include "core/runner/peer_vote.h"
#include "core/runner/statistics.h"
#include "core/runner/visit_schedule.h"
#include "worker/measure/bench.h"

namespace kdyno {
namespace {

using Clock = std::chrono::steady_clock;

double SecondsSince(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

// Collects ballots as candidates make their first calls, so that equal ones are held once.
class Election {
 public:
  Election(const Candidate& any, const Fixture& fixture) {
    if (fixture.judge == Fixture::Judge::kPeers)
      vote_.emplace(any.tensors(), fixture.openings.front().inputs, any.input().check());
  }

  void Collect(Candidate& candidate) {
    if (std::optional<PeerVote::Ballot> ballot = candidate.TakeBallot()) {
      vote_->Cast(*std::move(ballot));
      voters_.push_back(&candidate);
    }
  }

  void Announce() const {
    if (!vote_) return;
    const std::vector<PeerVote::Finding> findings = vote_->Count();
    for (size_t i = 0; i < voters_.size(); ++i) voters_[i]->Accept(findings[i]);
  }

 private:
  std::optional<PeerVote> vote_;
  std::vector<Candidate*> voters_;
};

absl::StatusOr<double> TimeVisit(Candidate& candidate) {
  const auto plan_visit = [&] {
    return PlanVisit(candidate.CostPerCall(), candidate.steadiness());
  };
  // A kernel's first single call shows whether it needs loops, and is too coarse for a sample.
  const bool is_unknown = candidate.steadiness() == Steadiness::kSteady && !candidate.was_timed();
  if (plan_visit().warms_up || is_unknown) KDYNO_RETURN_IF_ERROR(candidate.Time(1).status());
  std::vector<double> samples;
  for (VisitPlan plan = plan_visit(); std::ssize(samples) < plan.samples;) {
    KDYNO_ASSIGN_OR_RETURN(const double seconds, candidate.Time(plan.calls_per_sample));
    candidate.AddSample(seconds, plan.calls_per_sample);
    samples.push_back(seconds);
    plan.calls_per_sample = plan_visit().calls_per_sample;
  }
  return Median(samples);
}

absl::Status TakeFixedSamples(Candidate& candidate, int64_t& calls) {
  const v1::FixedTiming& timing = candidate.input().timing().fixed();
  const double least_seconds = timing.min_repeat_ms() / 1000;
  for (int samples = 0; samples < std::max(timing.repeat(), 1);) {
    KDYNO_ASSIGN_OR_RETURN(const double seconds, candidate.Time(calls));
    if (seconds * static_cast<double>(calls) >= least_seconds) {
      candidate.AddSample(seconds, calls);
      ++samples;
    } else {
      // A little over, since falling short costs a whole sample.
      calls = std::llround(std::ceil(1.1 * least_seconds / seconds));
    }
  }
  return absl::OkStatus();
}

// The ratio of A's time to B's in one pair of fresh sandboxes, or nothing if either fails.
absl::StatusOr<std::optional<double>> TimeRound(std::array<Candidate*, 2> pair, size_t first,
                                                uint64_t seed,
                                                std::array<std::vector<double>, 2>& visits) {
  constexpr size_t kMostPairs = 16;
  constexpr double kRoundSeconds = 0.02;
  KDYNO_ASSIGN_OR_RETURN(const std::shared_ptr<Bench> bench, pair[0]->NewBench());
  for (const size_t side : {first, 1 - first}) {
    if (!pair[side]->Visit([&] { return pair[side]->Start(bench, 2 * seed + side + 1); }))
      return std::nullopt;
  }
  std::vector<double> ratios;
  const Clock::time_point start = Clock::now();
  // The order swaps from pair to pair, so that a steady drift cancels.
  for (; ratios.empty() || (ratios.size() < kMostPairs && SecondsSince(start) < kRoundSeconds);
       first = 1 - first) {
    for (const size_t side : {first, 1 - first}) {
      if (!pair[side]->Visit([&] {
            KDYNO_ASSIGN_OR_RETURN(visits[side].emplace_back(), TimeVisit(*pair[side]));
            return absl::OkStatus();
          })) {
        return std::nullopt;
      }
    }
    ratios.push_back(visits[0].back() / visits[1].back());
  }
  return Median(ratios);
}

}  // namespace

absl::Status TimeAdaptively(Candidates candidates, const Fixture& fixture, int64_t memory_bytes) {
  KDYNO_ASSIGN_OR_RETURN(const std::shared_ptr<Bench> bench, candidates[0]->NewBench());
  const auto stop_if_crowded = [&](Candidate& candidate) {
    int64_t resident = 0;
    for (const Candidate* other : candidates) resident += other->resident_bytes();
    if (resident > memory_bytes) candidate.Stop();
  };

  Election election(*candidates[0], fixture);
  for (Candidate* candidate : candidates) {
    candidate->Visit([&] { return candidate->Start(bench); });
    election.Collect(*candidate);
    stop_if_crowded(*candidate);
  }
  election.Announce();

  VisitSchedule schedule(candidates.size(), candidates[0]->steadiness());
  while (const std::optional<size_t> next = schedule.Next()) {
    Candidate& candidate = *candidates[*next];
    const bool stands = candidate.Visit([&] {
      const Clock::time_point start = Clock::now();
      if (!candidate.started()) KDYNO_RETURN_IF_ERROR(candidate.Start(bench));
      KDYNO_ASSIGN_OR_RETURN(const double seconds, TimeVisit(candidate));
      schedule.Record(*next, seconds, SecondsSince(start));
      candidate.set_estimate(schedule.EstimateOf(*next));
      return absl::OkStatus();
    });
    if (!stands) schedule.Drop(*next);
    stop_if_crowded(candidate);
  }
  return absl::OkStatus();
}

absl::Status TimeFixed(Candidates candidates, const Fixture& fixture) {
  KDYNO_ASSIGN_OR_RETURN(std::shared_ptr<Bench> bench, candidates[0]->NewBench());
  Election election(*candidates[0], fixture);
  for (Candidate* candidate : candidates) {
    candidate->Visit([&] {
      const v1::FixedTiming& timing = candidate->input().timing().fixed();
      int64_t calls = std::max(timing.number(), 1);
      for (int allocation = 0; allocation < std::max(timing.alloc_repeat(), 1); ++allocation) {
        if (allocation > 0) {
          KDYNO_ASSIGN_OR_RETURN(bench, candidate->NewBench());
        }
        KDYNO_RETURN_IF_ERROR(candidate->Start(bench));
        KDYNO_RETURN_IF_ERROR(TakeFixedSamples(*candidate, calls));
      }
      candidate->set_estimate(TypicalOf(candidate->samples()));
      candidate->Stop();
      return absl::OkStatus();
    });
    election.Collect(*candidate);
  }
  election.Announce();
  return absl::OkStatus();
}

absl::Status TimeExactly(Candidates candidates, const Fixture& fixture) {
  // Two more than the first, so that each poison has its turn.
  constexpr size_t kFewestCalls = 2;
  KDYNO_ASSIGN_OR_RETURN(const std::shared_ptr<Bench> bench, candidates[0]->NewBench());
  Election election(*candidates[0], fixture);
  for (Candidate* candidate : candidates) {
    candidate->Visit([&] {
      KDYNO_RETURN_IF_ERROR(candidate->Start(bench));
      while (candidate->samples().size() < std::max(kFewestCalls, fixture.sets.size())) {
        KDYNO_ASSIGN_OR_RETURN(const double seconds, candidate->Time(1));
        candidate->AddSample(seconds, 1);
      }
      candidate->set_estimate({.seconds = std::ranges::max(candidate->samples())});
      candidate->Stop();
      return absl::OkStatus();
    });
    election.Collect(*candidate);
  }
  election.Announce();
  return absl::OkStatus();
}

std::optional<v1::Comparison> CompareExactly(const Candidate& a, const Candidate& b) {
  if (a.failed() || b.failed()) return std::nullopt;
  const double speedup = std::ranges::max(a.samples()) / std::ranges::max(b.samples());
  return CompareRounds(std::vector(kFewestRounds, speedup));
}

absl::StatusOr<std::optional<v1::Comparison>> TimePaired(Candidate& a, Candidate& b) {
  constexpr size_t kMostRounds = 100;
  constexpr double kPatienceSeconds = 3;
  const Clock::time_point start = Clock::now();
  std::random_device seeds;
  std::array<std::vector<double>, 2> visits;
  std::vector<double> speedups;
  while (true) {
    KDYNO_ASSIGN_OR_RETURN(const std::optional<double> speedup,
                           TimeRound({&a, &b}, speedups.size() % 2, seeds(), visits));
    if (!speedup) return std::nullopt;
    speedups.push_back(*speedup);
    if (speedups.size() < kFewestRounds) continue;
    v1::Comparison comparison = CompareRounds(speedups);
    if (IsSettled(comparison) || speedups.size() == kMostRounds ||
        SecondsSince(start) > kPatienceSeconds) {
      a.set_estimate(QuietestOf(visits[0]));
      b.set_estimate(QuietestOf(visits[1]));
      return comparison;
    }
  }
}

}  // namespace kdyno
