#include "core/search/rules/panel.h"

#include <algorithm>
#include <optional>
#include <vector>

namespace kdyno {
namespace {

// A transposing copy goes by patches. Its source's rows may all fall in one set of the cache, so it
// reads no more of them at once than a set holds, and uses up each line before it moves on.
constexpr int64_t kPatchColumns = 8;
constexpr int64_t kPatchTerms = 16;
constexpr int64_t kMostUnrolledTiles = 4;

}  // namespace

Dtype PackedDtype(const TileShape& shape) {
  if (shape.dot) return shape.dot->panel;
  const Dtype dtype = shape.panel->tensor.dtype;
  return IsHalf(dtype) ? Dtype::kF32 : dtype;
}

PackedPanel PackPanel(Draft& draft, const Stage& reduction, const TileShape& shape,
                      const std::string& tile, Sampled width, const std::string& location) {
  Schedule& s = draft.schedule;
  const Access& panel = *shape.panel;
  const Var& column = reduction.axes[shape.column_axis];
  PackedPanel copy = {.stage = s.CacheRead(tile, panel.tensor.name, PackedDtype(shape)),
                      .source = panel.tensor.name};
  if (!shape.signed_panel.empty()) {
    copy.source = shape.signed_panel;
    s.Inline(panel.tensor.name);
  }
  if (location != "root") s.ComputeAt(copy.stage, location);
  std::vector<Loop> others = s.LoopsOf(copy.stage);
  if (!s.status().ok()) return copy;

  const size_t across = *panel.DimensionOf(column);
  const auto [tiles, lane] = s.Split(others[across], width);
  const std::optional<size_t> along = panel.DimensionOf(LongAxes(reduction.reduction_axes).back());
  std::vector<Loop> depth;
  if (shape.dot) {
    const auto [steps, in_step] = s.Split(others[*along], shape.dot->depth);
    others[*along] = steps;
    depth = {in_step};
  }
  if (along) copy.terms = others[*along];
  others.erase(others.begin() + across);
  const std::vector<Loop> first = {tiles};
  const std::vector<Loop> last = {lane};
  s.Pack(Join(first, others, last, depth));

  // The copy is made in the order that reads memory best.
  const bool transposes = !panel.FollowsMemory(column);
  std::vector<Loop> outer = transposes ? Join(first, others) : Join(others, first);
  std::vector<Loop> in_patch;
  Loop vector = lane;
  if (transposes && outer.back() == copy.terms) {
    const auto [patches_down, term] = s.Split(copy.terms, kPatchTerms);
    const auto [patches_across, in_row] = s.Split(lane, std::min(shape.lanes, kPatchColumns));
    outer.back() = copy.terms = patches_down;
    in_patch = {patches_across, term};
    vector = in_row;
  }
  s.Reorder(Join(outer, in_patch, std::vector{vector}, depth));
  s.Vectorize(depth.empty() ? vector : s.Fuse(Join(std::vector{vector}, depth)));
  // HVX loads whole vectors, so it helps to know where in one each tile starts.
  if (draft.machine().hvx && !transposes && s.ExtentOf(tiles) <= kMostUnrolledTiles)
    s.Unroll(tiles);
  if (location == "root") {
    draft.Spread(outer, draft.ThreadsFor(copy.stage, panel.tensor.elements()));
  }
  return copy;
}

void FetchRowsAhead(Draft& draft, const Loop& loop, const std::string& tensor) {
  if (!draft.Choose({{true, 5}, {false, 1}})) return;
  draft.schedule.Prefetch(loop, tensor, draft.Sample({{8, 5}, {16, 4}, {4, 3}, {32, 1}, {2, 1}}));
}

void FetchNextBlock(Draft& draft, const Loop& blocks, const std::string& tensor) {
  constexpr int64_t kEveryLevel = 16;
  draft.schedule.Prefetch(blocks, tensor, 1);
  draft.schedule.Pragma(blocks, std::string(kSpreadPrefetch), kEveryLevel);
}

}  // namespace kdyno
