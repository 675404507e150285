// The loops of a fast matrix product, for whatever reduction has their shape:
//
//   for each block of columns:
//     for each block of terms:            only if one block of columns would overflow the cache
//       pack the panel                    or leave that to the first tile of rows, or do without
//       for each tile of rows:
//         for each tile of columns:
//           sum a tile in registers, and store it
#include <algorithm>
#include <utility>

#include "core/search/rules/access.h"
#include "core/search/rules/panel.h"
#include "core/search/rules/panel_plan.h"
#include "core/search/rules/rules.h"
#include "core/search/rules/tile_shape.h"

namespace kdyno {
namespace {

class Tiler {
 public:
  Tiler(Draft& draft, Stage reduction, TileShape shape)
      : draft_(draft),
        s_(draft.schedule),
        reduction_(std::move(reduction)),
        shape_(std::move(shape)),
        accesses_(AccessesOf(s_.plan(), reduction_)),
        terms_(LongAxes(reduction_.reduction_axes)),
        threads_(draft.ThreadsFor(reduction_.name, Iterations(reduction_))) {}

  // `host` is the reduction, or the stage that finishes it.
  bool Run(const Stage& host) {
    width_ = draft_.Sample(shape_.Widths(draft_.machine()));
    plan_ = PanelPlan::Choose(draft_, reduction_, shape_, draft_.ValueOf(width_));
    const std::optional<int64_t> terms_per_block = plan_.terms_per_block;
    // Blocks of terms add into memory, and what follows must wait for the last.
    if (terms_per_block && host.name != reduction_.name) return false;

    std::string tile = reduction_.name;
    std::vector<Loop> term_blocks;
    if (terms_per_block) {
      const Loop terms = LoopOf(host, terms_[0]);
      const Sampled size = draft_.SampleSizeNear(terms, *terms_per_block, terms_[0].extent);
      term_blocks = {s_.Split(terms, size)[0]};
      tile = s_.Rfactor(term_blocks[0]);
      block_share_ = static_cast<double>(draft_.ValueOf(size)) / terms_[0].extent;
    } else if (host.name == reduction_.name) {
      tile = s_.CacheWrite(host.name);
    }
    const Locations locations = ArrangeHost(host, term_blocks);
    s_.ComputeAt(tile, locations.tile);
    if (!s_.status().ok()) return false;
    PackedPanel copy;
    if (packs()) copy = PackPanel(draft_, reduction_, shape_, tile, width_, locations.panel);
    if (!s_.status().ok()) return false;
    HideTheWait(copy, locations, ArrangeTile(tile));
    draft_.finished.insert(reduction_.name);
    return true;
  }

 private:
  struct Locations {
    Loop tile;
    std::string panel;
  };

  // The last axis of the sum, split for unrolling.
  struct TermLoops {
    Loop steps;
    Loop in_step;
  };

  const Var& column() const { return reduction_.axes[shape_.column_axis]; }
  bool packs() const { return plan_.packing != PanelPlan::kUnpacked; }

  Locations ArrangeHost(const Stage& host, const std::vector<Loop>& term_blocks) {
    std::vector<Loop> batches;  // The panel changes with these.
    std::vector<Loop> rows;
    std::vector<Loop> in_tile;
    for (size_t i = 0; i < host.axes.size(); ++i) {
      Loop loop = LoopOf(host, host.axes[i]);
      if (i == shape_.row_axis) {
        const auto [tiles, row] =
            s_.Split(loop, draft_.Sample(shape_.Heights(draft_.machine(), draft_.ValueOf(width_))));
        loop = tiles;
        in_tile.push_back(row);
      }
      if (i == shape_.column_axis) continue;
      (shape_.panel && shape_.panel->Uses(reduction_.axes[i]) ? batches : rows).push_back(loop);
    }
    const auto [column_tiles, lane] = s_.Split(LoopOf(host, host.axes[shape_.column_axis]), width_);
    in_tile.push_back(lane);

    // Threads take columns, each packing its own, if there are enough. Otherwise they take rows.
    const int64_t tiles = s_.ExtentOf(column_tiles);
    int64_t batch_count = 1;
    for (const Loop& batch : batches) batch_count *= s_.ExtentOf(batch);
    const bool by_columns = threads_ == 1 || rows.empty() || batch_count * tiles >= 4 * threads_ ||
                            !term_blocks.empty();
    int64_t best = plan_.tiles_per_block ? *plan_.tiles_per_block / block_share_ : tiles;
    if (threads_ > 1 && by_columns) {
      const int64_t wanted = DivideUp(threads_, batch_count);
      best =
          DivideUp(tiles, DivideUp(DivideUp(tiles, std::max<int64_t>(1, best)), wanted) * wanted);
    }
    const auto [blocks, in_block] = s_.Split(
        column_tiles, draft_.SampleSizeNear(column_tiles, best, std::max<int64_t>(1, tiles)));

    std::vector<Loop> outer = Join(batches, std::vector{blocks});
    if (!by_columns) outer = Join(outer, std::exchange(rows, {}));
    std::vector<Loop> inner = Join(rows, std::vector{in_block});
    // Along a row, a stencil's weights can stay in registers.
    if (shape_.stencil && !rows.empty() && draft_.Choose({{false, 2}, {true, 1}})) {
      std::swap(inner.back(), inner[inner.size() - 2]);
    }
    s_.Reorder(Join(outer, term_blocks, inner, in_tile));
    outer = Join(draft_.Spread(outer, threads_), term_blocks);
    if (in_tile.size() > 1) s_.Unroll(in_tile[0]);
    s_.Vectorize(lane);
    return {inner.back(), by_columns ? outer.back() : "root"};
  }

  // Converts a narrow operand of the rows once, and not for every tile of columns.
  void WidenRowOperands(const std::string& tile) {
    for (const Access& access : accesses_) {
      const Dtype dtype = access.tensor.dtype;
      if (access.Uses(column()) || !s_.status().ok() ||
          !(shape_.dot ? dtype != shape_.dot->rows : IsHalf(dtype) && packs())) {
        continue;
      }
      const std::string copy =
          s_.CacheRead(tile, access.tensor.name, shape_.dot ? shape_.dot->rows : Dtype::kF32);
      if (s_.status().ok()) VectorizeElements(draft_, copy);
    }
  }

  // Moves the packing into the first tile, and prefetches, as far as the plan says.
  void HideTheWait(const PackedPanel& copy, const Locations& locations, const TermLoops& terms) {
    if (plan_.fetches_next_block && locations.panel != "root" && s_.ExtentOf(locations.panel) > 1) {
      FetchNextBlock(draft_, locations.panel, packs() ? copy.source : shape_.panel->tensor.name);
    }
    if (packs()) {
      if (locations.panel == "root") return;  // Threads share it, so it must be whole.
      if (plan_.packing == PanelPlan::kInFirstTile) {
        s_.StoreAt(copy.stage, locations.panel);
        s_.ComputeAt(copy.stage, terms.steps);
      }
    }
    if (!plan_.worth_prefetching) return;
    if (packs()) {
      if (!copy.terms.empty()) FetchRowsAhead(draft_, copy.terms, copy.source);
    } else if (!plan_.streams || !plan_.terms_per_block) {
      FetchRowsAhead(draft_, terms.in_step, shape_.panel->tensor.name);
    } else if (draft_.Choose({{true, 1}, {false, 2}})) {
      s_.Prefetch(locations.tile, shape_.panel->tensor.name,
                  draft_.Sample({{2, 2}, {1, 1}, {4, 2}, {8, 1}}));
    }
  }

  TermLoops ArrangeTile(const std::string& tile) {
    WidenRowOperands(tile);
    const Stage stage = draft_.StageNamed(tile);
    std::vector<Loop> outer;
    std::vector<Loop> unrolled;
    for (size_t i = 0; i < stage.axes.size(); ++i) {
      if (i == shape_.column_axis) continue;
      (i == shape_.row_axis ? unrolled : outer).push_back(LoopOf(stage, stage.axes[i]));
    }
    std::vector<Loop> terms;
    for (const Var& axis : stage.reduction_axes) {
      (axis.extent > 1 ? terms : outer).push_back(LoopOf(stage, axis));
    }
    // A block may have a single term.
    if (terms.empty()) {
      terms = {outer.back()};
      outer.pop_back();
    }
    std::vector<Loop> vector = {LoopOf(stage, column())};
    if (shape_.dot) {
      const auto [vectors, lane] = s_.Split(vector[0], shape_.dot->lanes);
      const auto [steps, in_step] = s_.Split(terms.back(), shape_.dot->depth);
      terms.back() = steps;
      unrolled.push_back(vectors);
      vector = {lane, in_step};
    }
    TermLoops last;
    if (shape_.UnrollsAllTerms()) {
      unrolled = Join(std::exchange(terms, {}), unrolled);
    } else {
      const int64_t extent = s_.ExtentOf(terms.back());
      const auto [steps, in_step] = s_.Split(
          terms.back(), extent <= kLongestUnroll
                            ? draft_.Sample({{extent, 1}})
                            : draft_.Sample({{4, 6}, {kLongestUnroll, 2}, {2, 3}, {1, 1}}));
      last = {terms.back() = steps, in_step};
      unrolled.insert(unrolled.begin(), in_step);
    }
    s_.Reorder(Join(outer, terms, unrolled, vector));
    for (const Loop& loop : unrolled) s_.Unroll(loop);
    shape_.dot ? s_.Tensorize(vector[0], shape_.dot->intrinsic) : s_.Vectorize(vector[0]);
    return last;
  }

  Draft& draft_;
  Schedule& s_;
  const Stage reduction_;
  const TileShape shape_;
  const std::vector<Access> accesses_;
  const std::vector<Var> terms_;
  const int64_t threads_;

  Sampled width_ = {};
  PanelPlan plan_;
  double block_share_ = 1;  // Of the terms, in one block.
};

// Tiles the sum of products with an unsigned panel, and leaves the correction to `host`.
bool TileUnsigned(Draft& draft, const std::string& host, const Stage& reduction,
                  const Access& panel) {
  const Schedule::UnsignedStages stages =
      draft.schedule.MakeUnsigned(reduction.name, panel.tensor.name);
  if (host != reduction.name) draft.schedule.Inline(reduction.name);
  if (!draft.schedule.status().ok()) return false;
  const Stage raised = draft.StageNamed(stages.raised);
  std::optional<TileShape> shape = TileShape::Of(draft, raised);
  if (!shape || !shape->dot) return false;
  shape->signed_panel = panel.tensor.name;
  if (!SumBytes(draft, stages.excess) && !ReduceInLanes(draft, stages.excess)) {
    VectorizeElements(draft, stages.excess);
  }
  return draft.schedule.status().ok() && Tiler(draft, raised, *shape).Run(draft.StageNamed(host));
}

}  // namespace

bool TileInRegisters(Draft& draft, const std::string& name) {
  const Stage host = draft.StageNamed(name);
  const std::optional<Stage> reduction = host.reducer ? host : draft.ReductionBefore(host);
  if (!reduction || !draft.IsAtRoot(name)) return false;
  const std::optional<TileShape> shape = TileShape::Of(draft, *reduction);
  if (shape && shape->dot && shape->dot->panel == Dtype::kI8 &&
      draft.machine().DotsUnsignedBytes() && draft.Choose({{true, 7}, {false, 1}})) {
    return TileUnsigned(draft, name, *reduction, *shape->panel);
  }
  return shape && Tiler(draft, *reduction, *shape).Run(host);
}

}  // namespace kdyno
