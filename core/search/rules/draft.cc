#include "core/search/rules/draft.h"

#include <algorithm>
#include <utility>

#include "core/search/rules/access.h"

namespace kdyno {
namespace {

// Waking threads and waiting for them takes about as long as this many operations.
constexpr double kLeastParallelOperations = 30'000;
// Enough that a slow thread does not hold up the rest.
constexpr int64_t kTasksPerThread = 8;

}  // namespace

Loop LoopOf(const Stage& stage, const Var& axis) { return stage.name + "." + axis.name; }

std::vector<Loop> LoopsOf(const Stage& stage, const std::vector<Var>& axes) {
  std::vector<Loop> loops;
  loops.reserve(axes.size());
  for (const Var& axis : axes) loops.push_back(LoopOf(stage, axis));
  return loops;
}

Draft::Draft(const Computation& computation, const Machine& machine, std::optional<uint64_t> seed)
    : schedule(computation), machine_(&machine) {
  if (seed) random_.emplace(*seed);
}

Stage Draft::StageNamed(const std::string& name) const {
  return schedule.plan().stages[*schedule.plan().FindStage(name)].stage;
}

bool Draft::IsAtRoot(const std::string& stage) const {
  return schedule.plan().stages[*schedule.plan().FindStage(stage)].location.empty();
}

bool Draft::Awaits(const std::string& stage) const {
  return schedule.plan().FindStage(stage).ok() && !finished.contains(stage);
}

std::optional<Stage> Draft::ReductionBefore(const Stage& stage) const {
  const Plan& plan = schedule.plan();
  const std::vector<Access> accesses = AccessesOf(plan, stage);
  for (const Access& access : accesses) {
    const std::string& name = access.tensor.name;
    const auto elsewhere = [&](const Access& other) {
      return other.tensor.name == name && !IsElementwise(stage, other);
    };
    if (Awaits(name) && StageNamed(name).reducer && !plan.IsOutput(name) &&
        plan.ReadersOf(name).size() == 1 && std::ranges::none_of(accesses, elsewhere)) {
      return StageNamed(name);
    }
  }
  return std::nullopt;
}

bool Draft::Try(Rule rule, const std::string& stage) {
  Draft attempt = *this;
  if (!rule(attempt, stage) || !attempt.schedule.status().ok()) return false;
  *this = std::move(attempt);
  return true;
}

int64_t Draft::Choose(const Choices& choices) {
  if (!random_) return std::ranges::max(choices, {}, &Schedule::Category::weight).value;
  std::vector<int64_t> weights;
  for (const Schedule::Category& choice : choices) weights.push_back(choice.weight);
  return choices[random_->Weighted(weights)].value;
}

Sampled Draft::SampleSizeNear(const Loop& loop, int64_t best, int64_t limit) {
  const int64_t extent = std::max<int64_t>(1, schedule.ExtentOf(loop));
  const int64_t quarters = Choose({{4, 8}, {2, 4}, {8, 4}, {3, 3}, {6, 3}, {1, 1}, {16, 1}});
  const int64_t size = std::clamp<int64_t>(best * quarters / 4, 1, std::min(limit, extent));
  // Evened out, so that the last block is nearly full. A long one must unroll with no remainder.
  int64_t even = DivideUp(extent, DivideUp(extent, size));
  if (even > 4 * kLongestUnroll) {
    even = std::min(limit, DivideUp(even, kLongestUnroll) * kLongestUnroll);
  }
  return schedule.SampleTileSizes(loop, {limit}, {even})[0];
}

int64_t Draft::ThreadsFor(const std::string& stage, double operations) const {
  return IsAtRoot(stage) && operations >= kLeastParallelOperations ? machine_->threads : 1;
}

std::vector<Loop> Draft::Spread(std::vector<Loop> loops, int64_t threads) {
  if (threads == 1) return loops;
  auto end = loops.begin();
  int64_t tasks = 1;
  while (end != loops.end() && tasks < threads * kTasksPerThread)
    tasks *= schedule.ExtentOf(*end++);
  if (tasks <= 1) return loops;
  if (end - loops.begin() > 1) loops[0] = schedule.Fuse({loops.begin(), end});
  loops.erase(loops.begin() + 1, end);
  schedule.Parallel(loops[0]);
  return loops;
}

}  // namespace kdyno
