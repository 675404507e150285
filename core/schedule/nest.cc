#include "core/schedule/nest.h"

#include <algorithm>
#include <ranges>

#include "absl/algorithm/container.h"
#include "core/base/status_macros.h"

namespace kdyno {
namespace {

using Extents = std::map<std::string, int64_t>;

Extents ExtentsOver(const StagePlan& stage, const Region& region) {
  Extents extents;
  for (size_t i = 0; i < region.size(); ++i) extents[stage.stage.axes[i].name] = region[i].extent;
  for (const Var& axis : stage.stage.reduction_axes) extents[axis.name] = axis.extent;
  for (const Relation& relation : stage.relations) {
    if (!relation.is_split()) {
      int64_t product = 1;
      for (const std::string& part : relation.parts) product *= extents[part];
      extents[relation.whole] = product;
      continue;
    }
    int64_t rest = extents[relation.whole];
    for (size_t i = relation.sizes.size(); i > 0; --i) {
      const int64_t size =
          relation.exact ? relation.sizes[i - 1] : std::min(relation.sizes[i - 1], rest);
      extents[relation.parts[i]] = size;
      rest = DivideUp(rest, size);
    }
    extents[relation.parts[0]] = rest;
  }
  return extents;
}

void DeriveWhole(const Relation& relation, const Extents& extents, Substitution& values) {
  Index whole;
  for (const std::string& part : relation.parts) whole = whole * extents.at(part) + values.at(part);
  values[relation.whole] = whole;
}

void DeriveParts(const Relation& relation, const Extents& extents, Substitution& values) {
  Index rest = values.at(relation.whole);
  for (const std::string& part : relation.parts | std::views::drop(1) | std::views::reverse) {
    values[part] = Mod(rest, extents.at(part));
    rest = FloorDiv(rest, extents.at(part));
  }
  values[relation.parts[0]] = rest;
}

// The position in a fused loop, in terms of axes. Nothing unless each part is a whole axis.
std::optional<Index> FlatAxes(const Stage& stage, const Relation& fusion, const Region& region) {
  Index flat;
  for (const std::string& part : fusion.parts) {
    const auto axis = std::ranges::find(stage.axes, part, &Var::name);
    if (axis == stage.axes.end()) return std::nullopt;
    const Range& range = region[axis - stage.axes.begin()];
    if (range.first != 0 || range.extent != axis->extent) return std::nullopt;
    flat = flat * axis->extent + *axis;
  }
  return flat;
}

Buffer BufferOf(const StagePlan& stage, const Extents& extents) {
  const std::vector<std::string> dimensions = stage.Dimensions();
  Buffer buffer{.name = stage.name(), .dtype = stage.stage.value.dtype()};
  int64_t stride = 1;
  for (const std::string& dimension : dimensions | std::views::reverse) {
    const IterVarAttr& attr = stage.var(dimension).attr;
    if (attr.dim_align_factor != 0) {
      stride += Mod(attr.dim_align_offset - stride, attr.dim_align_factor).constant();
    }
    buffer.shape.insert(buffer.shape.begin(), extents.at(dimension));
    buffer.strides.insert(buffer.strides.begin(), stride);
    stride *= extents.at(dimension);
  }
  return buffer;
}

absl::Status NotAround(const StagePlan& stage) {
  return Refusal(stage.name(), " is stored at ", stage.storage,
                 ", which is not around where it is computed");
}

// Whether the first iteration of `loop` does all that any other does, as it would with no guards.
bool StartsWhole(const std::vector<Nest>& nests, const std::string& loop) {
  const auto spares_first = [&](const Index& guard) {
    return guard.min() >= 0 || guard.StrideOf(loop).value_or(1) <= 0;
  };
  return std::ranges::all_of(nests, [&](const Nest& nest) {
    return std::ranges::all_of(nest.element_guards, spares_first) &&
           std::ranges::all_of(nest.term_guards, spares_first);
  });
}

absl::Status StoreFurtherOut(const Plan& plan, const StagePlan& stage,
                             const std::vector<Nest>& nests, std::span<const Expr::Read> reads,
                             Nest& nest) {
  std::span<const std::string> outside;
  if (!stage.BufferLocation().empty()) {
    const auto loop = std::ranges::find(nest.enclosing, stage.storage);
    if (loop == nest.enclosing.end()) return NotAround(stage);
    outside = {nest.enclosing.begin(), loop + 1};
  }
  for (const std::string& loop : std::span(nest.enclosing).subspan(outside.size())) {
    const Plan::Place place = *plan.FindLoop(loop);
    const IterVarAttr& attr = plan.var(place).attr;
    if (attr.iter_type == IterType::kParallel || !attr.bind_thread.empty()) {
      return Refusal("the threads of ", loop, " would share the buffer of ", stage.name());
    }
    const auto moves = [&](const Range& range) { return range.first.Uses(loop); };
    if (std::ranges::none_of(nest.region, moves) && StartsWhole(nests, loop)) {
      nest.first_time.push_back(-Index(nests[place.stage].loops[place.loop]));
    }
  }

  const auto varies = [&](const Var& var) { return !absl::c_contains(outside, var.name); };
  nest.stored = RegionOf(reads, stage.stage.tensor().shape, varies);
  nest.stored_extents = ExtentsOver(stage, nest.stored);
  nest.buffer = BufferOf(stage, nest.stored_extents);
  // Both regions may hold more than is read, and not the same.
  for (size_t i = 0; i < nest.stored.size(); ++i) {
    const Index inside = nest.axes.at(stage.stage.axes[i].name) - nest.stored[i].first;
    nest.element_guards.push_back(inside);
    nest.element_guards.push_back(nest.stored[i].extent - 1 - inside);
  }
  return absl::OkStatus();
}

// `nests` has those of the later stages.
absl::StatusOr<Nest> PlaceStage(const Plan& plan, size_t position, const std::vector<Nest>& nests) {
  const StagePlan& stage = plan.stages[position];
  const std::vector<int64_t> shape = stage.stage.tensor().shape;
  if (stage.location.empty() && !stage.BufferLocation().empty()) return NotAround(stage);
  if (stage.location.empty()) return NestOver(stage, WholeRegion(shape));

  const absl::StatusOr<Plan::Place> host = plan.FindLoop(stage.location);
  if (!host.ok()) return Refusal(stage.name(), " is computed at ", stage.location);
  if (host->stage <= position) {
    return Refusal(stage.name(), " is not read inside ", stage.location);
  }
  std::vector<std::string> enclosing = nests[host->stage].enclosing;
  for (size_t i = 0; i <= host->loop; ++i) enclosing.push_back(nests[host->stage].loops[i].name);

  std::vector<Expr::Read> reads;
  for (const size_t reader : plan.ReadersOf(stage.name())) {
    if (reader != host->stage && !absl::c_contains(nests[reader].enclosing, stage.location)) {
      return Refusal(plan.stages[reader].name(), " reads ", stage.name(), " outside ",
                     stage.location);
    }
    for (const Expr::Read* read : ReadsOf(plan.stages[reader].stage.value)) {
      if (read->tensor != stage.name()) continue;
      for (Index& subscript : reads.emplace_back(*read).subscripts) {
        subscript = nests[reader].InLoops(subscript);
      }
    }
  }
  // Inlining can show that a guarded read never happens.
  if (reads.empty()) return Refusal("nothing reads ", stage.name());
  const auto varies = [&](const Var& var) { return !absl::c_contains(enclosing, var.name); };
  Nest nest = NestOver(stage, RegionOf(reads, shape, varies));
  nest.enclosing = std::move(enclosing);
  if (stage.BufferLocation() != stage.location) {
    KDYNO_RETURN_IF_ERROR(StoreFurtherOut(plan, stage, nests, reads, nest));
  }
  return nest;
}

}  // namespace

// Taking a fused loop apart and putting it together again would hide that it moves by ones.
Index Nest::InLoops(Index index) const {
  Index fused;
  for (const auto& [flat, loop] : fusions) {
    if (flat.terms().empty() || !index.HasTermsOf(flat)) continue;
    index = index - flat;
    fused = fused + loop;
  }
  return Substitute(index, axes) + fused;
}

Nest NestOver(const StagePlan& stage, const Region& region) {
  Nest nest{.region = region, .extents = ExtentsOver(stage, region)};
  Substitution values;
  for (const std::string& loop : stage.loops) {
    values[loop] = nest.loops.emplace_back(stage.Qualify(loop), nest.extents[loop]);
  }
  for (const Relation& relation : stage.relations | std::views::reverse) {
    if (!relation.is_split()) {
      DeriveParts(relation, nest.extents, values);
      if (const std::optional<Index> flat = FlatAxes(stage.stage, relation, region)) {
        nest.fusions.emplace_back(*flat, values[relation.whole]);
      }
      continue;
    }
    DeriveWhole(relation, nest.extents, values);
    Conditions& guards = stage.var(relation.whole).reduces ? nest.term_guards : nest.element_guards;
    guards.push_back(nest.extents[relation.whole] - 1 - values[relation.whole]);
  }

  for (size_t i = 0; i < region.size(); ++i) {
    const Var& axis = stage.stage.axes[i];
    const Index value = nest.axes[axis.name] = region[i].first + values[axis.name];
    nest.element_guards.push_back(value);
    nest.element_guards.push_back(axis.extent - 1 - value);
  }
  for (const Var& axis : stage.stage.reduction_axes) nest.axes[axis.name] = values[axis.name];
  for (const Index& bound : stage.domain) nest.term_guards.push_back(Substitute(bound, nest.axes));
  nest.stored = region;
  nest.stored_extents = nest.extents;
  nest.buffer = BufferOf(stage, nest.extents);
  return nest;
}

absl::StatusOr<std::vector<Nest>> InferNests(const Plan& plan) {
  std::vector<Nest> nests(plan.stages.size());
  for (size_t i = nests.size(); i-- > 0;) {
    KDYNO_ASSIGN_OR_RETURN(nests[i], PlaceStage(plan, i, nests));
  }
  return nests;
}

std::vector<Index> BufferSubscripts(const StagePlan& stage, const Nest& nest,
                                    const std::vector<Index>& subscripts) {
  Substitution values;
  for (size_t i = 0; i < subscripts.size(); ++i) {
    values[stage.stage.axes[i].name] = subscripts[i] - nest.stored[i].first;
  }
  for (const Relation& relation : stage.relations) {
    if (stage.packed.empty() || stage.var(relation.whole).reduces) continue;
    (relation.is_split() ? DeriveParts : DeriveWhole)(relation, nest.stored_extents, values);
  }
  std::vector<Index> result;
  for (const std::string& dimension : stage.Dimensions()) result.push_back(values.at(dimension));
  return result;
}

}  // namespace kdyno
