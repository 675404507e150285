// The rules for stages whose speed is that of memory, or of their arithmetic alone.
#include <algorithm>
#include <ranges>

#include "core/schedule/legality.h"
#include "core/search/rules/access.h"
#include "core/search/rules/rules.h"

namespace kdyno {
namespace {

// Rows that a transposing stage takes together, so that it uses each cache line that it reads.
constexpr int64_t kTransposedRows = 16;
constexpr int64_t kNarrowestFold = 4;

// Puts `loop` innermost, as a vector.
void VectorizeLast(Schedule& schedule, const std::string& stage, const Loop& loop) {
  std::vector<Loop> order = schedule.LoopsOf(stage);
  std::ranges::stable_partition(order, [&](const Loop& other) { return other != loop; });
  if (order != schedule.LoopsOf(stage)) schedule.Reorder(order);
  schedule.Vectorize(loop);
}

// Rfactors `loop`, with a lane for each of its iterations.
std::string FactorIntoLanes(Schedule& schedule, const Loop& loop) {
  const std::string partial = schedule.Rfactor(loop);
  if (schedule.status().ok())
    VectorizeLast(schedule, partial, partial + loop.substr(loop.find('.')));
  return partial;
}

}  // namespace

bool SumBytes(Draft& draft, const std::string& name) {
  constexpr int64_t kBytes = 32;
  Schedule& s = draft.schedule;
  const Stage stage = draft.StageNamed(name);
  const std::vector<Access> accesses = AccessesOf(s.plan(), stage);
  if (!draft.machine().hvx || stage.reduction_axes.empty() || accesses.size() != 1) return false;
  const Var& term = stage.reduction_axes.back();
  if (term.extent < kBytes || accesses[0].StrideOf(term) != 1) return false;
  const auto [steps, in_step] = s.Split(LoopOf(stage, term), kBytes);
  s.Unroll(s.Split(steps, kLongestUnroll)[1]);
  s.Tensorize(in_step, "sum_i8x32_hvx");
  return true;
}

bool ReduceInLanes(Draft& draft, const std::string& name) {
  Schedule& s = draft.schedule;
  const Stage stage = draft.StageNamed(name);
  const std::vector<Var> terms = LongAxes(stage.reduction_axes);
  const int64_t lanes = draft.LanesOf(WidestDtype(stage));
  if (terms.empty() || terms.back().extent < 2 * lanes) return false;
  const int64_t threads = draft.ThreadsFor(name, Iterations(stage));

  // Several vectors hide the latency of an addition. They are then folded into one, and that in
  // halves.
  const Sampled width =
      draft.Sample({{4 * lanes, 4}, {std::min(8 * lanes, kMostLanes), 2}, {2 * lanes, 3}});
  Loop lane = s.Split(LoopOf(stage, terms.back()), width)[1];
  std::vector<std::string> partials = {FactorIntoLanes(s, lane)};
  for (int64_t kept = lanes; kept == lanes || kept >= kNarrowestFold; kept /= 2) {
    const auto [vectors, in_vector] = s.Split(lane, kept);
    partials.push_back(FactorIntoLanes(s, lane = in_vector));
    if (!s.status().ok()) return false;
    s.Unroll(partials.back() + vectors.substr(vectors.find('.')));
  }
  s.Unroll(lane);

  const std::vector<Loop> outer = draft.Spread(LoopsOf(stage, stage.axes), threads);
  // With no axes of its own, it may still be inside another stage's loop.
  const Plan& plan = s.plan();
  const std::string location =
      outer.empty() ? plan.stages[*plan.FindStage(name)].location : outer.back();
  if (location.empty()) return true;
  for (const std::string& partial : partials | std::views::reverse) s.ComputeAt(partial, location);
  return true;
}

bool ReduceOnThreads(Draft& draft, const std::string& name) {
  Schedule& s = draft.schedule;
  const Stage stage = draft.StageNamed(name);
  const std::vector<Var> terms = LongAxes(stage.reduction_axes);
  const int64_t threads = draft.ThreadsFor(name, Iterations(stage));
  if (terms.empty() || Iterations(stage.axes) >= threads) return false;
  const Loop first = LoopOf(stage, terms[0]);
  const Sampled share =
      draft.SampleSizeNear(first, DivideUp(terms[0].extent, 2 * threads), terms[0].extent);
  const std::string partial = s.Rfactor(s.Split(first, share)[0]);
  if (!s.status().ok()) return false;
  return ReduceInLanes(draft, partial) || VectorizeElements(draft, partial);
}

bool VectorizeElements(Draft& draft, const std::string& name) {
  Schedule& s = draft.schedule;
  const Stage stage = draft.StageNamed(name);
  const std::vector<Access> accesses = AccessesOf(s.plan(), stage);
  std::vector<Loop> outer = LoopsOf(stage, stage.axes);
  const auto last = std::find_if(outer.rbegin(), outer.rend(),
                                 [&](const Loop& loop) { return s.ExtentOf(loop) > 1; });
  if (last == outer.rend()) return false;
  outer.erase(last.base(), outer.end());
  const Var& axis = stage.axes[outer.size() - 1];

  const auto elementwise = [&](const Access& access) { return IsElementwise(stage, access); };
  const auto reads_input = [&](const Access& access) {
    return !s.plan().FindStage(access.tensor.name).ok();
  };
  // Short rows would leave vectors half empty. Stages that it reads need its rows to go to.
  if (outer.size() > 1 && draft.IsAtRoot(name) && std::ranges::all_of(accesses, elementwise) &&
      std::ranges::all_of(accesses, reads_input)) {
    outer = {s.Fuse(outer)};
  }
  const int64_t lanes = draft.LanesOf(WidestDtype(stage));
  const auto [vectors, lane] =
      s.Split(outer.back(), draft.Sample({{2 * lanes, 4}, {4 * lanes, 3}, {lanes, 2}}));
  outer.back() = vectors;

  std::vector<Loop> inner;
  const auto across = std::ranges::find_if(
      accesses, [&](const Access& access) { return !access.FollowsMemory(axis); });
  for (size_t i = 0; across != accesses.end() && i + 1 < outer.size() && inner.empty(); ++i) {
    if (across->StrideOf(stage.axes[i]) != 1) continue;
    const auto [blocks, rows] =
        s.Split(outer[i], draft.SampleSizeNear(outer[i], kTransposedRows, 4 * kTransposedRows));
    outer[i] = blocks;
    inner.push_back(rows);
  }
  if (!inner.empty()) {
    std::vector<Loop> order = outer;
    order.push_back(inner[0]);
    s.Reorder(order);
  }
  VectorizeLast(s, name, lane);

  // A row stays whole if other stages may be computed for it.
  if (outer.size() > 1 && !std::ranges::all_of(accesses, reads_input) &&
      Iterations(stage.axes) > axis.extent) {
    outer.pop_back();
  }
  draft.Spread(outer, draft.ThreadsFor(name, Iterations(stage)));
  return true;
}

}  // namespace kdyno
