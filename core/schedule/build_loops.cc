#include "core/schedule/build_loops.h"

#include <algorithm>
#include <map>
#include <span>
#include <utility>

#include "absl/algorithm/container.h"
#include "core/base/status_macros.h"
#include "core/schedule/intrinsic_match.h"
#include "core/schedule/legality.h"
#include "core/schedule/loop_hints.h"
#include "core/schedule/nest.h"
#include "core/schedule/reducer.h"

namespace kdyno {
namespace {

// LLVM takes seconds beyond this.
constexpr int64_t kMostStatements = 4096;

struct Level {
  Var var;
  bool reduces;
  IterVarAttr attr;
  bool hosts_stages = true;
};
using Levels = std::span<const Level>;

// The part of `guard` that moves with these loops.
Index PartMovedBy(Levels levels, const Index& guard) {
  return guard.TermsUsing([&](const Var& var) {
    return std::ranges::any_of(levels,
                               [&](const Level& level) { return level.var.name == var.name; });
  });
}

// A tensorized loop and those inside it as ordinary ones, for partial tiles and first values.
std::vector<Level> WithoutIntrinsic(Levels levels) {
  std::vector<Level> plain(levels.begin(), levels.end());
  const auto first = std::ranges::find(plain, IterType::kTensorized,
                                       [](const Level& level) { return level.attr.iter_type; });
  if (first == plain.end()) return plain;
  std::stable_partition(first, plain.end(), [](const Level& level) { return level.reduces; });
  for (auto level = first; level != plain.end(); ++level) {
    level->attr = {.iter_type = IterType::kUnrolled};
  }
  if (!plain.back().reduces) plain.back().attr.iter_type = IterType::kVectorized;
  return plain;
}

// The levels that a warp's tensor intrinsic replaces, if there are any.
Levels WarpTile(Levels levels) {
  const auto by_warp = [](const Level& level) {
    const std::string& name = level.attr.tensor_intrin;
    return !name.empty() && (*FindTensorIntrinsic(name))->by_warp;
  };
  return {std::ranges::find_if(levels, by_warp), levels.end()};
}

// The guards of a tile's first element.
Conditions WithFirstOf(Levels tile, Conditions guards) {
  Substitution first;
  for (const Level& level : tile) first[level.var.name] = 0;
  for (Index& guard : guards) guard = Substitute(guard, first);
  return guards;
}

// Stores to a warp's tile, each element by the lane that will hold its sum.
Block InEachLane(Levels tile, const Store& store) {
  const Var lane = {tile[0].var.name + "_lane", kWarpSize};
  const Var sum = {tile[0].var.name + "_sum", kSumsPerLane};
  const std::array<Index, 2> place = PlaceOfSum(lane, sum);
  Substitution axes;
  for (const Level& level : tile) {
    if (!level.reduces && axes.size() < place.size())
      axes.emplace(level.var.name, place[axes.size()]);
  }
  Block sums = {For{sum, 0, sum.extent, IterType::kUnrolled, "", Substitute({store}, axes)}};
  return {For{lane, 0, lane.extent, IterType::kSerial, "threadIdx.x", std::move(sums)}};
}

// Those of a nest's guards that keep it from going past the end of its tensor.
Conditions TensorEnds(const StagePlan& stage, const Nest& nest) {
  Conditions ends;
  for (const Var& axis : stage.stage.axes)
    ends.push_back(axis.extent - 1 - nest.axes.at(axis.name));
  return ends;
}

class LoopBuilder {
 public:
  LoopBuilder(const Plan& plan, std::span<const Nest> nests) : plan_(plan), nests_(nests) {
    for (const Tensor& input : plan.inputs) {
      buffers_[input.name] = {input.name, input.dtype, input.shape, DenseStrides(input.shape)};
    }
    for (const Nest& nest : nests) buffers_[nest.buffer.name] = nest.buffer;
  }

  absl::StatusOr<Program> Build() {
    Program program;
    for (const Tensor& input : plan_.inputs) program.inputs.push_back(buffers_[input.name]);
    for (const std::string& output : plan_.outputs) program.outputs.push_back(buffers_[output]);
    KDYNO_ASSIGN_OR_RETURN(program.body, AfterStagesAt("", {}));
    return program;
  }

 private:
  // Makes what is inside some loops, given the guards that they have not yet settled.
  using Inside = absl::FunctionRef<absl::StatusOr<Block>(const Conditions&)>;

  absl::StatusOr<Block> AfterStagesAt(std::string_view location, Block rest) {
    for (size_t i = plan_.stages.size(); i-- > 0;) {
      const StagePlan& stage = plan_.stages[i];
      if (stage.location == location) {
        KDYNO_ASSIGN_OR_RETURN(Block block, StageLoops(stage, nests_[i]));
        block = When(nests_[i].first_time, std::move(block));
        Append(std::move(rest), block);
        rest = std::move(block);
      }
      if (stage.BufferLocation() == location && !plan_.IsOutput(stage.name())) {
        rest = {Allocate{nests_[i].buffer, std::move(rest)}};
      }
    }
    return rest;
  }

  // Builds the first `count` levels. A guard is tested at each level that moves it, for whether any
  // of the iterations inside could pass, so that no work is done for tiles beyond an edge.
  absl::StatusOr<Block> Loops(Levels levels, size_t count, const Conditions& guards, Inside inside,
                              const Level* entered = nullptr) {
    Conditions here;
    Conditions later;
    for (const Index& guard : guards) {
      if (guard.min() >= 0) continue;
      const Index moving = PartMovedBy(levels, guard);
      if (!moving.terms().empty()) later.push_back(guard);
      if (!entered || guard.Uses(entered->var.name)) here.push_back(guard - moving + moving.max());
    }
    KDYNO_ASSIGN_OR_RETURN(Block block,
                           count == 0 ? inside(later) : Loop(levels, count, later, inside));
    if (entered && entered->hosts_stages) {
      KDYNO_ASSIGN_OR_RETURN(block, AfterStagesAt(entered->var.name, std::move(block)));
    }
    return When(here, std::move(block));
  }

  absl::StatusOr<Block> Loop(Levels levels, size_t count, const Conditions& guards, Inside inside) {
    const Level& level = levels[0];
    For loop{level.var, 0, level.var.extent, level.attr.iter_type, level.attr.bind_thread, {}};
    KDYNO_ASSIGN_OR_RETURN(loop.body, Loops(levels.subspan(1), count - 1, guards, inside, &level));
    if (level.reduces && !loop.thread.empty()) {
      const Stage& stage = plan_.stages[plan_.FindLoop(level.var.name)->stage].stage;
      loop.reduction = {stage.name, *stage.reducer};
    }
    KDYNO_RETURN_IF_ERROR(ApplyHints(level.attr, buffers_, loop));
    return Block{std::move(loop)};
  }

  absl::StatusOr<Block> AllLoops(Levels levels, const Conditions& guards, const Store& store) {
    return Loops(levels, levels.size(), guards, [&](const Conditions&) { return Block{store}; });
  }

  // The stage's own element, and its value, in terms of loops and buffers.
  Store StoreOf(const StagePlan& stage, const Nest& nest) const {
    std::vector<Index> axes;
    axes.reserve(stage.stage.axes.size());
    for (const Var& axis : stage.stage.axes) axes.push_back(nest.axes.at(axis.name));
    const auto locate = [&](const Expr& expr) -> Expr {
      const auto* read = expr.As<Expr::Read>();
      if (read == nullptr) return expr;
      const auto source = std::ranges::find(plan_.stages, read->tensor, &StagePlan::name);
      if (source == plan_.stages.end()) return expr;
      const Nest& held = nests_[source - plan_.stages.begin()];
      return {expr.dtype(),
              Expr::Read{read->tensor, BufferSubscripts(*source, held, read->subscripts)}};
    };
    const auto in_loops = [&](const Index& index) { return nest.InLoops(index); };
    return {{stage.name(), BufferSubscripts(stage, nest, axes)},
            Rewrite(RewriteIndices(stage.stage.value, in_loops, in_loops), locate)};
  }

  absl::StatusOr<Block> StageLoops(const StagePlan& stage, const Nest& nest) {
    std::vector<Level> all;
    for (size_t i = 0; i < stage.loops.size(); ++i) {
      const IterVar& var = stage.var(stage.loops[i]);
      all.push_back({nest.loops[i], var.reduces, var.attr});
    }
    const Store store = StoreOf(stage, nest);
    const auto tensorized = [](const Level& level) { return !level.attr.tensor_intrin.empty(); };
    const size_t plain = std::ranges::find_if(all, tensorized) - all.begin();
    if (plain < all.size() && stage.stage.reducer != Reducer::kSum) {
      return Refusal(stage.name(), " is not a sum, so no tensor intrinsic matches it");
    }
    if (!stage.stage.reducer) return AllLoops(all, nest.element_guards, store);

    // Elements get their first value just before the outermost loop that reduces.
    const size_t outer =
        std::min<size_t>(std::ranges::find(all, true, &Level::reduces) - all.begin(), plain);
    const Levels inner = Levels(all).subspan(outer);
    return Loops(all, outer, nest.element_guards, [&](Conditions guards) -> absl::StatusOr<Block> {
      const Reducer reducer = *stage.stage.reducer;
      KDYNO_ASSIGN_OR_RETURN(Block block, FirstValues(inner, guards, reducer, store));
      guards.insert(guards.end(), nest.term_guards.begin(), nest.term_guards.end());
      const auto add_terms = [&](const Conditions& rest) {
        return AddTerms(Levels(all).subspan(plain), rest, TensorEnds(stage, nest), reducer, store);
      };
      KDYNO_ASSIGN_OR_RETURN(Block terms, Loops(inner, plain - outer, guards, add_terms));
      Append(std::move(terms), block);
      return block;
    });
  }

  absl::StatusOr<Block> FirstValues(Levels levels, const Conditions& guards, Reducer reducer,
                                    const Store& store) {
    const Store first = {store.element, IdentityOf(reducer, store.value.dtype())};
    const Levels tile = WarpTile(levels);
    std::vector<Level> spatial;
    for (const Level& level : WithoutIntrinsic(levels.first(levels.size() - tile.size()))) {
      if (level.reduces) continue;
      const IterVarAttr attr = {.iter_type = level.attr.iter_type,
                                .bind_thread = level.attr.bind_thread};
      spatial.push_back({level.var, false, attr, /*hosts_stages=*/false});
    }
    if (tile.empty()) return AllLoops(spatial, guards, first);
    return Loops(spatial, spatial.size(), WithFirstOf(tile, guards),
                 [&](const Conditions&) { return InEachLane(tile, first); });
  }

  // `tile` is a tensorized loop and those inside it, or empty. `store` holds one term.
  absl::StatusOr<Block> AddTerms(Levels tile, const Conditions& guards, const Conditions& ends,
                                 Reducer reducer, const Store& store) {
    const Expr so_far(store.value.dtype(), store.element);
    KDYNO_ASSIGN_OR_RETURN(Block loops,
                           AllLoops(WithoutIntrinsic(tile), guards,
                                    {store.element, Reduce(reducer, so_far, store.value)}));
    if (tile.empty()) return loops;

    InnerSum sum{.element = store.element, .term = store.value};
    for (const Level& level : tile) {
      (level.reduces ? sum.reduction_loops : sum.loops).push_back(level.var);
    }
    const std::string& name = tile[0].attr.tensor_intrin;
    KDYNO_ASSIGN_OR_RETURN(const TensorIntrinsic* intrinsic, FindTensorIntrinsic(name));
    absl::StatusOr<IntrinsicCall> call = MatchIntrinsic(*intrinsic, sum, buffers_);
    if (!call.ok()) {
      return WithContext(call.status(), absl::StrCat(name, " does not match ", tile[0].var.name));
    }
    if (intrinsic->by_warp && !guards.empty()) {
      return Refusal(name, " takes only whole tiles; as_matmul pads them");
    }
    Conditions whole_tile;
    const bool may_overhang = HasRoomForAllLanes(sum);
    for (const Index& guard : guards) {
      if (may_overhang && absl::c_contains(ends, guard)) continue;
      const Index moving = PartMovedBy(tile, guard);
      whole_tile.push_back(guard - moving + moving.min());
    }
    return When(whole_tile, {*std::move(call)}, std::move(loops));
  }

  // Whether lanes beyond the tensor's end stay within their own rows of each buffer. An intrinsic
  // may then compute them too, from whatever is there, since nothing reads the results.
  bool HasRoomForAllLanes(const InnerSum& sum) const {
    const auto is_lane = [&](const Var& var) {
      return std::ranges::find(sum.loops, var.name, &Var::name) != sum.loops.end();
    };
    std::vector<const Expr::Read*> operands = ReadsOf(sum.term);
    operands.push_back(&sum.element);
    for (const Expr::Read* operand : operands) {
      const std::vector<int64_t>& shape = buffers_.at(operand->tensor).shape;
      for (size_t i = 0; i < shape.size(); ++i) {
        const Index& subscript = operand->subscripts[i];
        if (subscript.Uses(is_lane) && (subscript.min() < 0 || subscript.max() >= shape[i])) {
          return false;
        }
      }
    }
    return true;
  }

  const Plan& plan_;
  const std::span<const Nest> nests_;
  std::map<std::string, Buffer> buffers_;
};

}  // namespace

absl::StatusOr<Program> BuildLoops(const Plan& plan) {
  KDYNO_ASSIGN_OR_RETURN(const std::vector<Nest> nests, InferNests(plan));
  KDYNO_RETURN_IF_ERROR(CheckLoopAttributes(plan, nests));
  KDYNO_ASSIGN_OR_RETURN(Program program, LoopBuilder(plan, nests).Build());
  if (ExpandedSize(program.body) > kMostStatements) {
    return Refusal("unrolling would make more than ", kMostStatements, " statements");
  }
  return program;
}

}  // namespace kdyno
