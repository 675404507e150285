#ifndef KDYNO_CORE_SEARCH_RULES_DRAFT_H_
#define KDYNO_CORE_SEARCH_RULES_DRAFT_H_

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "core/base/random.h"
#include "core/codegen/machine.h"
#include "core/schedule/schedule.h"

namespace kdyno {

// Of a sum's last axis.
inline constexpr int64_t kLongestUnroll = 8;

template <typename... Lists>
std::vector<Loop> Join(const Lists&... lists) {
  std::vector<Loop> all;
  (all.insert(all.end(), lists.begin(), lists.end()), ...);
  return all;
}

// The loop that an axis has until it is split or fused.
Loop LoopOf(const Stage& stage, const Var& axis);
std::vector<Loop> LoopsOf(const Stage& stage, const std::vector<Var>& axes);

// A schedule while rules write it.
class Draft {
 public:
  using Choices = std::vector<Schedule::Category>;

  // `machine` must outlive it. With no seed, every choice is the heaviest.
  Draft(const Computation& computation, const Machine& machine, std::optional<uint64_t> seed);

  const Machine& machine() const { return *machine_; }
  int64_t LanesOf(Dtype dtype) const { return machine_->LanesOf(dtype); }

  // A copy, since the next step may move it.
  Stage StageNamed(const std::string& name) const;
  bool IsAtRoot(const std::string& stage) const;
  // Whether the stage still exists, and no rule has given it its loops.
  bool Awaits(const std::string& stage) const;
  // The reduction that awaits its loops, and whose results `stage` alone finishes, one by one.
  std::optional<Stage> ReductionBefore(const Stage& stage) const;

  // Applies a rule, unless it declines or a step of it is refused, as for an op too large to
  // unroll.
  using Rule = bool (*)(Draft& draft, const std::string& stage);
  bool Try(Rule rule, const std::string& stage);

  // For a choice of structure, which the trace shows only by its steps.
  int64_t Choose(const Choices& choices);
  // For a choice that a mutator may change.
  Sampled Sample(const Choices& choices) {
    return schedule.SampleCategory(choices, Choose(choices));
  }
  // A size to split `loop` by: `best`, or at random one within a factor of four.
  Sampled SampleSizeNear(const Loop& loop, int64_t best, int64_t limit);
  int64_t ValueOf(Sampled sampled) const { return std::get<int64_t>(schedule.ValueOf(sampled)); }

  // How many threads are worth waking for a stage: one if it is small, or inside another.
  int64_t ThreadsFor(const std::string& stage, double operations) const;
  // Shares the first few of `loops`, which are neighbours, among threads. Returns the loops that
  // there are then.
  std::vector<Loop> Spread(std::vector<Loop> loops, int64_t threads);

  Schedule schedule;
  std::set<std::string> finished;

 private:
  const Machine* machine_;
  std::optional<Random> random_;
};

}  // namespace kdyno

#endif  // KDYNO_CORE_SEARCH_RULES_DRAFT_H_
