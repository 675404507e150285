#include "core/search/tuner/budget.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

namespace kdyno::search {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

// A batch's candidates are timed against each other, which wants many. Learning wants many batches.
constexpr double kBatches = 12;
constexpr int64_t kSmallBatch = 8;
constexpr int64_t kLargestBatch = 32;

constexpr double kBuildSeconds = 0.04;
constexpr double kInstant = 1e-6;  // So that nothing is divided by zero.
// Of what it takes to build and measure a batch, the share that is spent on choosing it.
constexpr double kSearchShare = 0.12;

// Improvement over this many trials is taken to go on.
constexpr int64_t kRecentTrials = 32;
// A task that has had n trials is hoped to gain this share from the next n.
constexpr double kHope = 0.2;

constexpr double kFinalsShare = 0.12;
constexpr double kLargestFinalsShare = 0.3;
// In measurements, for each task.
constexpr double kShortestFinals = 3;
constexpr double kLongestFinals = 48;
constexpr double kMostFinalists = 10;
constexpr double kRoundsForEachFinalist = 4;

int64_t Begun(const TaskState& task) { return task.progress->trials() + task.pending; }

}  // namespace

bool IsOwed(const v1::TaskProgress& progress) {
  return progress.trials() == 0 && !progress.has_best() && !progress.exhausted();
}

double ExpectedGain(const TaskState& task) {
  const v1::TaskProgress& progress = *task.progress;
  double recent = 0;
  if (!progress.improvements().empty()) {
    // The time that was best a while ago, or else the first.
    double before = progress.improvements(0).time_s();
    for (const v1::Improvement& point : progress.improvements()) {
      if (point.trial() <= progress.trials() - kRecentTrials) before = point.time_s();
    }
    const double now = progress.improvements().rbegin()->time_s();
    recent = (1 - now / before) / (kRecentTrials + task.pending);
  }
  return task.weight * progress.best().time_s() *
         (recent / 2 + kHope / std::max<int64_t>(1, Begun(task)));
}

Budget::Budget(const v1::TuneSpec& spec, std::span<const TaskState> tasks, double elapsed_s,
               int slots)
    : spec_(spec),
      tasks_(tasks),
      slots_(std::max(1, slots)),
      seconds_left_(spec.time_s() > 0 ? spec.time_s() - elapsed_s : kInfinity),
      search_seconds_left_(seconds_left_) {
  const double each = SecondsForOneTrialEach();
  if (kShortestFinals * each > kLargestFinalsShare * spec.time_s()) return;
  search_seconds_left_ -=
      std::clamp(kFinalsShare * spec.time_s(), kShortestFinals * each, kLongestFinals * each);
}

double Budget::SecondsForOneTrialEach() const {
  double sum = 0;
  double longest = 0;
  for (const TaskState& task : tasks_) {
    sum += task.trial_seconds;
    longest = std::max(longest, task.trial_seconds);
  }
  return std::max(longest, sum / slots_);
}

int64_t Budget::BatchSize(const TaskState& task) const {
  // The first pays for the reference, and tells how long the others will take.
  if (Begun(task) == 0) return 1;
  double size = kLargestBatch;
  if (spec_.trials() > 0) {
    const double share = 1.0 * spec_.trials() / tasks_.size();
    size = std::min(size, std::max(share / kBatches, std::min<double>(kSmallBatch, share / 2)));
  }
  if (spec_.time_s() > 0) {
    const double share = spec_.time_s() / tasks_.size() / (task.trial_seconds + kBuildSeconds);
    size = std::min(size, std::max(share / kBatches, std::min<double>(kSmallBatch, share / 4)));
  }
  return std::max<int64_t>(1, size);
}

std::optional<Budget::Grant> Budget::Next() const {
  int64_t begun = 0;
  double free_seconds = search_seconds_left_ * slots_;
  for (const TaskState& task : tasks_) {
    begun += Begun(task);
    free_seconds -= task.pending * task.trial_seconds;
  }

  std::optional<Grant> best;
  std::pair<int, double> best_claim;
  for (size_t i = 0; i < tasks_.size(); ++i) {
    const TaskState& task = tasks_[i];
    double count =
        std::min<double>(BatchSize(task), free_seconds / (task.trial_seconds + kInstant));
    count = std::min(count, search_seconds_left_ / (task.trial_seconds + kBuildSeconds));
    if (task.pending == 0 &&
        (IsOwed(*task.progress) || (task.is_guess && search_seconds_left_ > 0))) {
      count = std::max(count, 1.0);
    }
    if (spec_.trials() > 0) count = std::min<double>(count, spec_.trials() - begun);
    if (count < 1 || task.progress->exhausted()) continue;

    // Each has its first candidate, and then a first batch. One that only fails comes last.
    const int urgency = Begun(task) == 0 ? 2 : Begun(task) == 1;
    const double cost = spec_.time_s() > 0 ? task.trial_seconds + kBuildSeconds : 1;
    const bool awaits_result = !task.progress->has_best() && Begun(task) <= 2 * kSmallBatch;
    const std::pair<int, double> claim = {
        urgency, urgency > 0 || (awaits_result && task.pending == 0) ? kInfinity
                                                                     : ExpectedGain(task) / cost};
    if (best && claim <= best_claim) continue;
    best_claim = claim;
    best = {i, static_cast<size_t>(count), spec_.time_s() > 0 ? kSearchShare * count * cost : 0};
  }
  return best;
}

size_t Budget::Room(size_t task) const {
  if (spec_.time_s() <= 0) return kLargestBatch;
  const double seconds = std::min(search_seconds_left_, spec_.time_s() / 4);
  return std::clamp<double>(seconds / (tasks_[task].trial_seconds + kInstant), 1, kLargestBatch);
}

size_t Budget::Finalists(size_t task) const {
  const double each = SecondsForOneTrialEach() + kInstant;
  const double in_one_round = (seconds_left_ + kGraceSeconds / 2) / each;
  const double in_several = std::max(2.0, seconds_left_ / each / kRoundsForEachFinalist);
  const double worthwhile = 2 + tasks_[task].progress->trials() / 8.0;
  // One alone would be crowned without having met a rival.
  return in_one_round < 2 ? 0 : std::min({in_one_round, in_several, worthwhile, kMostFinalists});
}

}  // namespace kdyno::search
