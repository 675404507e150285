#include "core/search/rules/panel.h"

#include <optional>
#include <vector>

namespace kdyno {

Dtype PackedDtype(const TileShape& shape) {
  if (shape.dot) return shape.dot->panel;
  const Dtype dtype = shape.panel->tensor.dtype;
  return dtype == Dtype::kF16 || dtype == Dtype::kBf16 ? Dtype::kF32 : dtype;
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
  const std::vector<Loop> outer =
      panel.FollowsMemory(column) ? Join(others, first) : Join(first, others);
  s.Reorder(Join(outer, last, depth));
  s.Vectorize(depth.empty() ? lane : s.Fuse(Join(last, depth)));
  if (location == "root") {
    draft.Spread(outer, draft.ThreadsFor(copy.stage, panel.tensor.elements()));
  }
  return copy;
}

void FetchRowsAhead(Draft& draft, const Loop& loop, const std::string& tensor) {
  if (!draft.Choose({{true, 5}, {false, 1}})) return;
  draft.schedule.Prefetch(loop, tensor, draft.Sample({{8, 5}, {16, 4}, {4, 3}, {32, 1}, {2, 1}}));
}

}  // namespace kdyno
