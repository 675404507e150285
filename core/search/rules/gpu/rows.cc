// The rules for reductions whose terms many threads share.
#include <algorithm>

#include "core/schedule/tensor_intrinsic.h"
#include "core/search/rules/gpu/common.h"
#include "core/search/rules/gpu/rules.h"

namespace kdyno::gpu {
namespace {

// Up to so many elements of a row are unrolled in a thread, and so stay in its registers.
constexpr int64_t kMostKept = 32;

// How threads cover a row. Every stage does alike, so each thread keeps to its own elements.
class RowLayout {
 public:
  RowLayout(Draft& draft, const Stage& reduction) : draft_(draft), s_(draft.schedule) {
    const Dtype dtype = MainAccess(s_.plan(), reduction)->tensor.dtype;
    vector_ = VectorWidth(dtype, LongAxes(reduction.reduction_axes).back().extent);
    const double vectors = Iterations(reduction.reduction_axes) / vector_;
    // With few rows, more threads take each.
    const bool few = Iterations(reduction.axes) < 4 * GpuOf(draft).multiprocessors;
    const double best =
        std::clamp<double>(vectors * vector_ / (few ? 8 : 16), 4, 2 * kUsualThreads);
    threads_ =
        SamplePowerOfTwo(draft, best, 4, std::min<int64_t>(GpuOf(draft).threads, 2 * vectors));
  }

  int64_t threads() const { return draft_.ValueOf(threads_); }
  int64_t MostKept() const { return threads() * kMostKept; }

  void Cover(const Stage& stage, const std::vector<Var>& axes) {
    if (axes.empty()) return;
    const auto [rounds, thread, lane] = s_.SplitExact(FuseAxes(s_, stage, axes), threads_, vector_);
    Arrange(s_, {thread, rounds, lane});
    s_.Unroll(s_.ExtentOf(rounds) * vector_ <= kMostKept
                  ? rounds
                  : s_.Split(rounds, SamplePowerOfTwo(draft_, 4, 1, kMostKept / vector_))[1]);
    stage.reducer ? s_.Unroll(lane) : s_.Vectorize(lane);
    s_.Bind(thread, "threadIdx.x");
  }

 private:
  Draft& draft_;
  Schedule& s_;
  int64_t vector_;
  Sampled threads_ = {};
};

// One that has a result for each of `rows`.
std::optional<Stage> RowReductionBefore(const Draft& draft, const Stage& host,
                                        const std::vector<Var>& rows) {
  for (const Access& access : AccessesOf(draft.schedule.plan(), host)) {
    if (!draft.Awaits(access.tensor.name)) continue;
    const Stage source = draft.StageNamed(access.tensor.name);
    if (source.reducer && Iterations(source.axes) == Iterations(rows) &&
        ReducesAlongMemory(draft.schedule.plan(), source) && !IsTooNarrow(draft, source) &&
        !TileableForm(source)) {
      return source;
    }
  }
  return std::nullopt;
}

}  // namespace

bool ShareRows(Draft& draft, const std::string& name) {
  Schedule& s = draft.schedule;
  Stage host = draft.StageNamed(name);
  std::vector<Var> rows = LongAxes(host.axes);
  if (host.reducer && !ReducesAlongMemory(s.plan(), host)) return false;
  if (host.reducer && rows.empty()) {
    RowLayout(draft, host).Cover(host, LongAxes(host.reduction_axes));
    return true;
  }
  if (host.reducer) {
    s.CacheWrite(name);
    host = draft.StageNamed(name);
  }
  std::optional<Stage> reduction = RowReductionBefore(draft, host, rows);
  std::vector<Var> columns;
  if (!reduction && !rows.empty()) {
    columns = {rows.back()};
    rows.pop_back();
    reduction = RowReductionBefore(draft, host, rows);
  }
  // A single row needs a loop to be computed at, though it runs once.
  if (rows.empty() && host.axes.size() > columns.size()) {
    rows = {*std::ranges::find(host.axes, 1, &Var::extent)};
  }
  if (!reduction || rows.empty()) return false;

  RowLayout layout(draft, *reduction);
  const int64_t threads = layout.threads();
  const Sampled rows_per_block =
      SamplePowerOfTwo(draft, std::min(Iterations(rows), kUsualThreads / 2.0 / threads),
                       kWarpSize / threads, std::max<int64_t>(1, kUsualThreads / threads));
  const auto [block, row] = s.SplitExact(FuseAxes(s, host, rows), rows_per_block);
  layout.Cover(host, columns);
  s.Bind(block, "blockIdx.x");
  s.Bind(row, "threadIdx.y");

  for (const std::string& source : AwaitingBefore(draft, name)) {
    const Stage stage = draft.StageNamed(source);
    const std::vector<Var> axes = LongAxes(stage.axes);
    if (stage.reducer) {
      if (TakeIn(draft, source, row, Iterations(rows), 1)) {
        layout.Cover(stage, LongAxes(stage.reduction_axes));
      }
    } else if (TakeIn(draft, source, row, Iterations(rows), layout.MostKept())) {
      if (Iterations(axes) > Iterations(rows)) layout.Cover(stage, {axes.back()});
    } else if (!columns.empty() && Iterations(axes) == Iterations(host.axes) &&
               !s.plan().IsOutput(source) && !draft.ReductionBefore(stage)) {
      s.Inline(source);  // It is cheaper to compute a long row again than to store it.
    }
  }
  return !draft.Awaits(reduction->name);
}

bool SplitLongReduction(Draft& draft, const std::string& name) {
  Schedule& s = draft.schedule;
  const Stage stage = draft.StageNamed(name);
  if (!stage.reducer || !IsTooNarrow(draft, stage)) return false;
  const bool along = ReducesAlongMemory(s.plan(), stage);
  const double terms = Iterations(stage.reduction_axes);
  const double blocks = std::max(1.0, Iterations(stage.axes) / (along ? 1 : kWarpSize));
  const Sampled share = SamplePowerOfTwo(draft, terms * blocks / (4 * GpuOf(draft).multiprocessors),
                                         along ? 2048 : 64, static_cast<int64_t>(terms / 2));
  s.Rfactor(s.Split(FuseAxes(s, stage, LongAxes(stage.reduction_axes)), share)[0]);
  return s.status().ok() && (draft.Try(ShareRows, name) || draft.Try(SpreadElements, name));
}

}  // namespace kdyno::gpu
