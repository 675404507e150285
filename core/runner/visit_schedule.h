// Adaptive timing's decisions: what a visit consists of, and who gets the next. They know no
// device.
#ifndef KDYNO_CORE_RUNNER_VISIT_SCHEDULE_H_
#define KDYNO_CORE_RUNNER_VISIT_SCHEDULE_H_

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "core/runner/statistics.h"

namespace kdyno {

// A call shorter than this is timed in loops, since reading the clock would show in it.
inline constexpr double kLoopBelowSeconds = 50e-6;

// How much a device's speed varies from one moment to the next.
enum class Steadiness : uint8_t {
  kRestless,  // It shares caches, memory and power with others, as a CPU core does.
  kSteady,    // It is held alone, so a few samples tell as much as many.
  kExact,     // It is simulated, so equal calls cost the same, and no schedule is needed.
};

// A visit's time is the median of its samples.
struct VisitPlan {
  bool warms_up;  // With one untimed call.
  int samples;
  int64_t calls_per_sample;
};

// For a kernel whose calls, with whatever must be restored between them, take that long.
VisitPlan PlanVisit(double call_seconds, Steadiness steadiness = Steadiness::kRestless);

// Takes a group's candidates in turn, so that a slow spell of the machine touches all alike. Clear
// losers leave early, and contenders get more visits. While the machine is restless all stay,
// within a budget, in the hope of a quiet moment.
class VisitSchedule {
 public:
  explicit VisitSchedule(size_t candidates, Steadiness steadiness = Steadiness::kRestless)
      : steadiness_(steadiness), histories_(candidates) {}

  // Who is next, unless all have had enough. Answer with Record or Drop.
  std::optional<size_t> Next();

  // `cost_seconds` is how long the whole visit took.
  void Record(size_t candidate, double seconds, double cost_seconds);

  // It failed, so it gets no more visits and sets no pace.
  void Drop(size_t candidate);

  // For a candidate that was visited and not dropped.
  const Estimate& EstimateOf(size_t candidate) const { return histories_[candidate].estimate; }

 private:
  struct History {
    std::vector<double> visits;
    Estimate estimate;
    double cost_seconds = 0;
    bool restless = false;  // Its typical visit is well above its fastest.
    bool dropped = false;
  };

  bool WantsVisit(const History& history) const;
  bool AwaitsQuiet() const;

  Steadiness steadiness_;
  std::vector<History> histories_;
  size_t turn_ = 0;
};

}  // namespace kdyno

#endif  // KDYNO_CORE_RUNNER_VISIT_SCHEDULE_H_
