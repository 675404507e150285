#include "core/search/rules/panel_plan.h"

#include <algorithm>
#include <vector>

#include "core/search/rules/panel.h"

namespace kdyno {
namespace {

// In uses of each element.
constexpr double kLeastReuseToTryPacking = 4;
constexpr double kLeastReuseToPack = 16;
constexpr double kReuseThatDwarfsPacking = 256;

// A narrower tile takes too little of each row for memory to deliver it quickly.
constexpr double kWideRowBytes = 128;
// Rows of a panel that are read side by side when it is used only once.
constexpr int64_t kStreams = 8;

// Hexagon is tuned by its packets, which hiding a wait can only add to.
bool WaitsForMemory(const Draft& draft) { return !draft.machine().hvx; }

PanelPlan::Packing ChoosePacking(Draft& draft, const TileShape& shape, double row_bytes,
                                 bool is_small) {
  using enum PanelPlan::Packing;
  if (shape.UnrollsAllTerms()) return shape.dot ? kAhead : kUnpacked;
  const bool wide = row_bytes >= kWideRowBytes;
  const bool worth_hiding = wide && shape.panel_reuse < kReuseThatDwarfsPacking;
  Draft::Choices choices = {{kAhead, worth_hiding ? 2 : 8}};
  if (WaitsForMemory(draft)) choices.push_back({kInFirstTile, wide ? 5 : 1});
  if (!shape.dot) {
    if (shape.panel_reuse < kLeastReuseToTryPacking) return kUnpacked;
    choices.push_back({kUnpacked, is_small || shape.panel_reuse < kLeastReuseToPack ? 12 : 4});
  }
  return static_cast<PanelPlan::Packing>(draft.Choose(choices));
}

}  // namespace

PanelPlan PanelPlan::Choose(Draft& draft, const Stage& reduction, const TileShape& shape,
                            int64_t width) {
  if (!shape.panel) return {};
  const Caches& caches = draft.machine().caches;
  const std::vector<Var> terms = LongAxes(reduction.reduction_axes);
  const double row_bytes = width * InfoOf(PackedDtype(shape)).size;
  const double tile_bytes = shape.terms * row_bytes;
  const double panel_bytes = tile_bytes * shape.columns / width;
  const bool is_small = panel_bytes <= caches.l1;
  const bool follows_memory = shape.panel->FollowsMemory(reduction.axes[shape.column_axis]);

  PanelPlan plan;
  plan.packing = follows_memory ? ChoosePacking(draft, shape, row_bytes, is_small) : kAhead;
  plan.streams = plan.packing == kUnpacked && shape.panel_reuse < kLeastReuseToPack;
  plan.worth_prefetching =
      WaitsForMemory(draft) && follows_memory && !is_small && !shape.UnrollsAllTerms();
  if (plan.streams) {
    if (terms.size() == 1 && tile_bytes > caches.l1 / 8.0 &&
        draft.Choose({{true, 7}, {false, 1}})) {
      plan.terms_per_block = shape.panel_reuse > 2 ? 2 * kStreams : kStreams;
    }
    return plan;
  }

  // A block shares the second-level cache with the rows that stream past it, and perhaps with the
  // next block. It should hold two tiles' columns or more, or the rows are read too often.
  const double room = caches.l2 / 2.0;
  const double blocks = 2 * tile_bytes / room;
  plan.fetches_next_block =
      WaitsForMemory(draft) && panel_bytes > room && draft.Choose({{true, 4}, {false, 1}});
  plan.tiles_per_block = room / tile_bytes / (plan.fetches_next_block ? 2 : 1);
  const bool overflows = blocks > 1;
  if (!shape.dot && blocks >= 0.25 && draft.Choose({{overflows, 3}, {!overflows, 1}})) {
    plan.terms_per_block = std::max<int64_t>(1, terms[0].extent / std::max(2.0, 2 * blocks));
  }
  return plan;
}

}  // namespace kdyno
