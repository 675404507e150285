// The rules that give each thread its own results.
#include <algorithm>

#include "core/schedule/tensor_intrinsic.h"
#include "core/search/rules/gpu/common.h"
#include "core/search/rules/gpu/rules.h"
#include "core/search/rules/rules.h"

namespace kdyno::gpu {
namespace {

constexpr int64_t kMostBroadcastOperations = 16;

// Enough to keep every multiprocessor busy.
double ThreadsToFill(const Draft& draft) {
  return GpuOf(draft).multiprocessors * 2 * kUsualThreads;
}

// The axes, with the one along which the stage's main source is dense last.
std::vector<Var> InOrderOfMemory(const Draft& draft, const Stage& host,
                                 const std::optional<Stage>& reduction) {
  std::vector<Var> axes = host.axes;
  const auto access = reduction ? MainAccess(draft.schedule.plan(), *reduction) : std::nullopt;
  if (access && !LongAxes(axes).empty() &&
      !access->FollowsMemory(LongAxes(reduction->axes).back())) {
    for (size_t i = 0; i < axes.size(); ++i) {
      if (access->StrideOf(reduction->axes[i]) != 1) continue;
      std::rotate(axes.begin() + i, axes.begin() + i + 1, axes.end());
      break;
    }
  }
  return LongAxes(axes);
}

int64_t VectorFor(const Draft& draft, const Stage& host, const std::vector<Var>& axes,
                  bool has_reduction) {
  const std::vector<Access> accesses = AccessesOf(draft.schedule.plan(), host);
  const bool flat = !has_reduction && std::ranges::all_of(accesses, [&](const Access& access) {
    return IsElementwise(host, access);
  });
  // With nothing but whole tensors, a vector may run from one row into the next.
  int64_t vector = VectorWidth(host.value.dtype(), flat ? kGpuVectorBytes : axes.back().extent);
  while (vector > 1 && Iterations(axes) / vector < ThreadsToFill(draft) / 2) vector /= 2;
  return vector;
}

// With `sharers`, that many threads share the terms of each result.
void ArrangeReduction(Draft& draft, const Stage& stage, std::optional<Sampled> sharers) {
  Schedule& s = draft.schedule;
  std::vector<Loop> terms = LoopsOf(stage, LongAxes(stage.reduction_axes));
  const std::vector<Loop> results = LoopsOf(stage, stage.axes);
  // So that they stay in registers.
  const auto unroll_results = [&] {
    for (const Loop& loop : results) {
      if (s.ExtentOf(loop) > 1) s.Unroll(loop);
    }
  };
  if (terms.empty()) return unroll_results();
  if (sharers) {
    const auto [rounds, thread] =
        s.SplitExact(FuseAxes(s, stage, LongAxes(stage.reduction_axes)), *sharers);
    Arrange(s, {thread, rounds});
    s.Bind(thread, "threadIdx.y");
    terms = {rounds};
  } else {
    Arrange(s, Join(terms, results));
    unroll_results();
  }
  if (Iterations(stage.reduction_axes) <= kMostStencilTaps) {
    s.Pragma(terms[0], std::string(kAutoUnrollMaxStep), draft.Sample({{128, 4}, {32, 2}, {0, 1}}));
  } else {
    s.Unroll(s.Split(terms.back(), SamplePowerOfTwo(draft, 4, 1, kLongestUnroll))[1]);
  }
}

}  // namespace

bool InlineOnGpu(Draft& draft, const std::string& name) {
  const Stage stage = draft.StageNamed(name);
  const Plan& plan = draft.schedule.plan();
  if (stage.reducer || plan.IsOutput(name)) return false;
  // Each thread then works it out once for its row, where it would otherwise wait for another to.
  const bool is_broadcast = std::ranges::all_of(plan.ReadersOf(name), [&](size_t position) {
    const Stage& reader = plan.stages[position].stage;
    return !TileableForm(reader) &&
           reader.axes.size() + reader.reduction_axes.size() > stage.axes.size();
  });
  if (!IsPadding(stage) && !(is_broadcast && NodeCount(stage.value) <= kMostBroadcastOperations)) {
    return InlineIfCheap(draft, name);
  }
  draft.schedule.Inline(name);
  return true;
}

bool SpreadElements(Draft& draft, const std::string& name) {
  Schedule& s = draft.schedule;
  if (LongAxes(draft.StageNamed(name).axes).empty()) return false;
  const std::string local = draft.StageNamed(name).reducer ? s.CacheWrite(name) : "";
  const Stage host = draft.StageNamed(name);
  std::optional<Stage> reduction = draft.ReductionBefore(host);
  if (reduction && (TileableForm(*reduction) || IsTooNarrow(draft, *reduction))) reduction.reset();
  const std::vector<Var> axes = InOrderOfMemory(draft, host, reduction);
  const double elements = Iterations(axes);
  const int64_t most_threads = GpuOf(draft).threads;

  // Too few results to fill the GPU share their terms too.
  std::optional<Sampled> sharers;
  if (const double terms = reduction ? Iterations(reduction->reduction_axes) : 1;
      terms >= kWarpSize && elements < ThreadsToFill(draft) &&
      draft.Choose({{true, 7}, {false, 1}})) {
    sharers = SamplePowerOfTwo(draft, std::min(ThreadsToFill(draft) / elements, terms / 8), 1,
                               std::min(kWarpSize, most_threads / kWarpSize));
  }
  const int64_t vector = sharers ? 1 : VectorFor(draft, host, axes, reduction.has_value());
  const Sampled threads =
      sharers ? SamplePowerOfTwo(draft, kWarpSize, kWarpSize / 2,
                                 most_threads / draft.ValueOf(*sharers))
              : SamplePowerOfTwo(draft, std::min<double>(kUsualThreads, elements / vector / 16),
                                 kWarpSize, most_threads);
  // Several loads in flight hide the wait for memory, if there are still enough blocks.
  const bool large = !reduction && elements / vector >= 8 * ThreadsToFill(draft);
  const Sampled rounds = SamplePowerOfTwo(draft, large ? 2 : 1, 1, reduction ? 2 : 4);
  const auto [block, round, thread, lane] =
      s.SplitExact(FuseAxes(s, host, axes), rounds, threads, vector);
  s.Bind(block, "blockIdx.x");
  s.Bind(round, "vthread");
  s.Bind(thread, "threadIdx.x");
  s.Vectorize(lane);

  for (const std::string& source : AwaitingBefore(draft, name)) {
    if (!TakeIn(draft, source, thread, elements / vector, vector)) continue;
    const bool main = reduction && source == reduction->name;
    ArrangeReduction(draft, draft.StageNamed(source), main ? sharers : std::nullopt);
  }
  return !draft.Awaits(local);
}

bool BindElements(Draft& draft, const std::string& name) {
  Schedule& s = draft.schedule;
  const Stage stage = draft.StageNamed(name);
  const std::vector<Var> axes = LongAxes(stage.axes);
  if (axes.empty()) return true;
  const Sampled threads = SamplePowerOfTwo(draft, kUsualThreads, kWarpSize, GpuOf(draft).threads);
  const auto [block, thread] = s.Split(FuseAxes(s, stage, axes), threads);
  Arrange(s, Join(std::vector{block, thread}, LoopsOf(stage, stage.reduction_axes)));
  s.Bind(block, "blockIdx.x");
  s.Bind(thread, "threadIdx.x");
  return true;
}

}  // namespace kdyno::gpu
