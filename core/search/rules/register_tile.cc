// The loops of a fast matrix product, for whatever reduction has their shape:
//
//   for each block of columns:
//     for each block of terms:            only if one block of columns would overflow the cache
//       pack the panel
//       for each tile of rows:
//         for each tile of columns:
//           sum a tile in registers, and store it
#include <algorithm>
#include <utility>

#include "core/search/rules/access.h"
#include "core/search/rules/rules.h"
#include "core/search/rules/tile_shape.h"

namespace kdyno {
namespace {

constexpr double kLeastReuseToPack = 16;
// With no more terms than this, a tile's whole sum is unrolled.
constexpr double kFewTerms = 9;
// Rows of a panel that are read side by side when it is used only once.
constexpr int64_t kStreams = 8;

template <typename... Lists>
std::vector<Loop> Join(const Lists&... lists) {
  std::vector<Loop> all;
  (all.insert(all.end(), lists.begin(), lists.end()), ...);
  return all;
}

// The reduction whose results `stage` alone finishes, one by one.
std::optional<Stage> ReductionBefore(const Draft& draft, const Stage& stage) {
  const Plan& plan = draft.schedule.plan();
  const std::vector<Access> accesses = AccessesOf(plan, stage);
  for (const Access& access : accesses) {
    const std::string& name = access.tensor.name;
    const auto elsewhere = [&](const Access& other) {
      return other.tensor.name == name && !IsElementwise(stage, other);
    };
    if (draft.Awaits(name) && draft.StageNamed(name).reducer && !plan.IsOutput(name) &&
        plan.ReadersOf(name).size() == 1 && std::ranges::none_of(accesses, elsewhere)) {
      return draft.StageNamed(name);
    }
  }
  return std::nullopt;
}

class Tiler {
 public:
  Tiler(Draft& draft, Stage reduction, TileShape shape)
      : draft_(draft),
        s_(draft.schedule),
        reduction_(std::move(reduction)),
        shape_(std::move(shape)),
        terms_(LongAxes(reduction_.reduction_axes)),
        threads_(draft.ThreadsFor(reduction_.name, Iterations(reduction_))) {}

  // `host` is the reduction, or the stage that finishes it.
  bool Run(const Stage& host) {
    width_ = draft_.Sample(shape_.Widths(draft_.machine()));
    packs_ = ChoosePacking();
    const std::optional<int64_t> terms_per_block = ChooseTermsPerBlock();
    // Blocks of terms add into memory, and what follows must wait for the last.
    if (terms_per_block && host.name != reduction_.name) return false;

    std::string tile = reduction_.name;
    std::vector<Loop> term_blocks;
    if (terms_per_block) {
      const Loop terms = host.name + "." + terms_[0].name;
      const Sampled size = packs_ ? draft_.SampleSizeNear(terms, *terms_per_block, terms_[0].extent)
                                  : draft_.Sample({{kStreams, 4}, {4, 2}, {16, 2}});
      term_blocks = {s_.Split(terms, size)[0]};
      tile = s_.Rfactor(term_blocks[0]);
      block_share_ = static_cast<double>(draft_.ValueOf(size)) / terms_[0].extent;
    } else if (host.name == reduction_.name) {
      tile = s_.CacheWrite(host.name);
    }
    const Locations locations = ArrangeHost(host, term_blocks);
    s_.ComputeAt(tile, locations.tile);
    if (packs_ && s_.status().ok()) PackPanel(tile, locations.panel);
    if (s_.status().ok()) ArrangeTile(tile);
    draft_.finished.insert(reduction_.name);
    return true;
  }

 private:
  struct Locations {
    Loop tile;
    std::string panel;
  };

  const Var& column() const { return reduction_.axes[shape_.column_axis]; }

  Dtype PackedDtype() const {
    if (shape_.dot) return shape_.dot->operands;
    const Dtype dtype = shape_.panel->tensor.dtype;
    return dtype == Dtype::kF16 || dtype == Dtype::kBf16 ? Dtype::kF32 : dtype;
  }

  // Of the panel under one tile's columns, for all terms.
  double PanelBytes() const {
    return Iterations(terms_) * draft_.ValueOf(width_) * InfoOf(PackedDtype()).size;
  }

  // A block of the panel shares the second-level cache with the rows that stream past it.
  double BlockBytes() const { return draft_.machine().caches.l2 / 2.0; }

  bool ChoosePacking() {
    if (!shape_.panel) return false;
    if (shape_.dot || !shape_.panel->FollowsMemory(column())) return true;
    if (Iterations(terms_) <= kFewTerms || shape_.panel_reuse < kLeastReuseToPack / 4) return false;
    const bool pays = shape_.panel_reuse >= kLeastReuseToPack;
    return draft_.Choose({{pays, 7}, {!pays, 1}});
  }

  std::optional<int64_t> ChooseTermsPerBlock() {
    if (!shape_.panel) return std::nullopt;
    if (!packs_) {
      const bool streams = terms_.size() == 1 && shape_.panel_reuse < kLeastReuseToPack &&
                           PanelBytes() > draft_.machine().caches.l1 / 8.0;
      return streams && draft_.Choose({{true, 7}, {false, 1}}) ? std::optional(kStreams)
                                                               : std::nullopt;
    }
    // A block should hold a few tiles' columns, or the rows are read too often.
    const double blocks = 3 * PanelBytes() / BlockBytes();
    const bool overflows = blocks > 1;
    if (blocks < 0.25 || shape_.dot || !draft_.Choose({{overflows, 3}, {!overflows, 1}})) {
      return std::nullopt;
    }
    return std::max<int64_t>(1, terms_[0].extent / std::max(2.0, 2 * blocks));
  }

  Locations ArrangeHost(const Stage& host, const std::vector<Loop>& term_blocks) {
    std::vector<Loop> batches;  // The panel changes with these.
    std::vector<Loop> rows;
    std::vector<Loop> in_tile;
    for (size_t i = 0; i < host.axes.size(); ++i) {
      Loop loop = host.name + "." + host.axes[i].name;
      if (i == shape_.row_axis) {
        const auto [tiles, row] =
            s_.Split(loop, draft_.Sample(shape_.Heights(draft_.machine(), draft_.ValueOf(width_))));
        loop = tiles;
        in_tile.push_back(row);
      }
      if (i == shape_.column_axis) continue;
      (shape_.panel && shape_.panel->Uses(reduction_.axes[i]) ? batches : rows).push_back(loop);
    }
    const auto [column_tiles, lane] =
        s_.Split(host.name + "." + host.axes[shape_.column_axis].name, width_);
    in_tile.push_back(lane);

    // Threads take columns, each packing its own, if there are enough. Otherwise they take rows.
    const int64_t tiles = s_.ExtentOf(column_tiles);
    int64_t batch_count = 1;
    for (const Loop& batch : batches) batch_count *= s_.ExtentOf(batch);
    const bool by_columns = threads_ == 1 || rows.empty() || batch_count * tiles >= 4 * threads_ ||
                            !term_blocks.empty();
    int64_t best = packs_ ? BlockBytes() / (PanelBytes() * block_share_) : tiles;
    if (threads_ > 1 && by_columns) {
      const int64_t wanted = DivideUp(threads_, batch_count);
      best =
          DivideUp(tiles, DivideUp(DivideUp(tiles, std::max<int64_t>(1, best)), wanted) * wanted);
    }
    const auto [blocks, in_block] = s_.Split(
        column_tiles, draft_.SampleSizeNear(column_tiles, best, std::max<int64_t>(1, tiles)));

    std::vector<Loop> outer = Join(batches, std::vector{blocks});
    if (!by_columns) outer = Join(outer, std::exchange(rows, {}));
    s_.Reorder(Join(outer, term_blocks, rows, std::vector{in_block}, in_tile));
    outer = Join(draft_.Spread(outer, threads_), term_blocks);
    if (in_tile.size() > 1) s_.Unroll(in_tile[0]);
    s_.Vectorize(lane);
    return {in_block, by_columns ? outer.back() : "root"};
  }

  void PackPanel(const std::string& tile, const std::string& location) {
    const Access& panel = *shape_.panel;
    const std::string copy = s_.CacheRead(tile, panel.tensor.name, PackedDtype());
    if (location != "root") s_.ComputeAt(copy, location);
    std::vector<Loop> others = s_.LoopsOf(copy);
    if (!s_.status().ok()) return;
    const size_t dimension = *panel.DimensionOf(column());
    const auto [tiles, lane] = s_.Split(others[dimension], width_);
    std::vector<Loop> depth;
    if (shape_.dot) {
      Loop& terms = others[*panel.DimensionOf(terms_.back())];
      const auto [steps, in_step] = s_.Split(terms, shape_.dot->depth);
      terms = steps;
      depth = {in_step};
    }
    others.erase(others.begin() + dimension);
    const std::vector<Loop> first = {tiles};
    const std::vector<Loop> last = {lane};
    s_.Pack(Join(first, others, last, depth));

    // The copy is made in the order that reads memory best.
    std::vector<Loop> outer =
        panel.FollowsMemory(column()) ? Join(others, first) : Join(first, others);
    s_.Reorder(Join(outer, last, depth));
    s_.Vectorize(depth.empty() ? lane : s_.Fuse(Join(last, depth)));
    if (location == "root") draft_.Spread(outer, draft_.ThreadsFor(copy, panel.tensor.elements()));
  }

  // Converts a narrow operand of the rows once, and not for every tile of columns.
  void WidenRowOperands(const std::string& tile) {
    for (const Access& access : AccessesOf(s_.plan(), reduction_)) {
      const Dtype dtype = access.tensor.dtype;
      const bool half = dtype == Dtype::kF16 || dtype == Dtype::kBf16;
      if (access.Uses(column()) || !s_.status().ok() ||
          !(shape_.dot ? dtype != shape_.dot->operands : half && packs_)) {
        continue;
      }
      const std::string copy = s_.CacheRead(tile, access.tensor.name, PackedDtype());
      if (s_.status().ok()) VectorizeElements(draft_, copy);
    }
  }

  void ArrangeTile(const std::string& tile) {
    WidenRowOperands(tile);
    const Stage stage = draft_.StageNamed(tile);
    std::vector<Loop> outer;
    std::vector<Loop> unrolled;
    for (size_t i = 0; i < stage.axes.size(); ++i) {
      if (i == shape_.column_axis) continue;
      (i == shape_.row_axis ? unrolled : outer).push_back(tile + "." + stage.axes[i].name);
    }
    std::vector<Loop> terms;
    for (const Var& axis : stage.reduction_axes) {
      (axis.extent > 1 ? terms : outer).push_back(tile + "." + axis.name);
    }
    std::vector<Loop> vector = {tile + "." + column().name};
    if (shape_.dot) {
      const auto [vectors, lane] = s_.Split(vector[0], shape_.dot->lanes);
      const auto [steps, in_step] = s_.Split(terms.back(), shape_.dot->depth);
      terms.back() = steps;
      unrolled.push_back(vectors);
      vector = {lane, in_step};
    }
    if (Iterations(stage.reduction_axes) <= kFewTerms) {
      unrolled = Join(std::exchange(terms, {}), unrolled);
    } else {
      const auto [steps, in_step] =
          s_.Split(terms.back(), draft_.Sample({{4, 6}, {8, 2}, {2, 2}, {1, 1}}));
      terms.back() = steps;
      unrolled.insert(unrolled.begin(), in_step);
    }
    s_.Reorder(Join(outer, terms, unrolled, vector));
    for (const Loop& loop : unrolled) s_.Unroll(loop);
    shape_.dot ? s_.Tensorize(vector[0], shape_.dot->intrinsic) : s_.Vectorize(vector[0]);
  }

  Draft& draft_;
  Schedule& s_;
  const Stage reduction_;
  const TileShape shape_;
  const std::vector<Var> terms_;
  const int64_t threads_;

  Sampled width_ = {};
  bool packs_ = false;
  double block_share_ = 1;  // Of the terms, in one block.
};

}  // namespace

bool TileInRegisters(Draft& draft, const std::string& name) {
  const Stage host = draft.StageNamed(name);
  const std::optional<Stage> reduction = host.reducer ? host : ReductionBefore(draft, host);
  if (!reduction || !draft.IsAtRoot(name)) return false;
  const std::optional<TileShape> shape = TileShape::Of(draft, *reduction);
  return shape && Tiler(draft, *reduction, *shape).Run(host);
}

}  // namespace kdyno
