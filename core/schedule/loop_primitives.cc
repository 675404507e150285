// The primitives that reshape one stage's loops.
#include <algorithm>

#include "absl/algorithm/container.h"
#include "absl/strings/str_join.h"
#include "core/base/status_macros.h"
#include "core/schedule/primitives.h"

namespace kdyno::primitives {
namespace {

// Each split can nearly double a loop's range, and indices must stay far from overflow.
constexpr size_t kMostVariables = 64;
constexpr double kMostExactIterations = 0x1p40;

struct LoopList {
  StagePlan* stage;
  std::vector<size_t> positions;
  std::vector<std::string> names;
};

absl::StatusOr<LoopList> FindLoops(Plan& plan, const Operands& operands, size_t count) {
  LoopList list{};
  for (size_t i = 0; i < count; ++i) {
    KDYNO_ASSIGN_OR_RETURN(const Plan::Place place, plan.FindLoop(operands.name(i)));
    StagePlan* stage = &plan.stages[place.stage];
    if (i > 0 && stage != list.stage) {
      return Refusal(operands.name(0), " and ", operands.name(i), " belong to different stages");
    }
    if (absl::c_contains(list.positions, place.loop)) {
      return Refusal(operands.name(i), " is named twice");
    }
    list.stage = stage;
    list.positions.push_back(place.loop);
    list.names.push_back(stage->loops[place.loop]);
  }
  return list;
}

// Puts new loops in the place of neighbouring old ones, and returns their names.
absl::StatusOr<std::vector<std::string>> Replace(const LoopList& old,
                                                 std::vector<std::string> names) {
  StagePlan& stage = *old.stage;
  for (const std::string& name : old.names) {
    IterVarAttr attr = stage.var(name).attr;
    attr.dim_align_factor = attr.dim_align_offset = 0;  // These describe the buffer.
    if (attr != IterVarAttr()) {
      return Refusal(stage.Qualify(name), " has an attribute, which would be lost; set it later");
    }
  }
  if (stage.vars.size() + names.size() > kMostVariables) {
    return Refusal(stage.name(), " would have had more than ", kMostVariables, " loops");
  }
  const bool reduces = stage.var(old.names[0]).reduces;
  for (std::string& name : names) {
    while (std::ranges::find(stage.vars, name, &IterVar::name) != stage.vars.end()) name += "_";
    stage.vars.push_back({.name = name, .reduces = reduces});
  }
  const auto first = stage.loops.begin() + old.positions[0];
  stage.loops.insert(stage.loops.erase(first, first + old.names.size()), names.begin(),
                     names.end());
  return names;
}

std::vector<Operand> Qualified(const StagePlan& stage, const std::vector<std::string>& names) {
  std::vector<Operand> loops(names.size());
  std::ranges::transform(names, loops.begin(), [&](auto& name) { return stage.Qualify(name); });
  return loops;
}

}  // namespace

Made Split(Plan& plan, const Operands& operands) {
  KDYNO_ASSIGN_OR_RETURN(const LoopList whole, FindLoops(plan, operands, 1));
  Relation relation{.whole = whole.names[0]};
  std::vector<std::string> names = {relation.whole + "0"};
  for (size_t i = 1; i < operands.size(); ++i) {
    if (operands.number(i) < 1) return Refusal("a size must be positive");
    relation.sizes.push_back(operands.number(i));
    names.push_back(absl::StrCat(relation.whole, i));
  }
  KDYNO_ASSIGN_OR_RETURN(relation.parts, Replace(whole, names));
  whole.stage->relations.push_back(relation);
  return Qualified(*whole.stage, relation.parts);
}

Made SplitExact(Plan& plan, const Operands& operands) {
  KDYNO_ASSIGN_OR_RETURN(const Plan::Place place, plan.FindLoop(operands.name(0)));
  KDYNO_ASSIGN_OR_RETURN(std::vector<Operand> loops, Split(plan, operands));
  StagePlan& stage = plan.stages[place.stage];
  stage.relations.back().exact = true;
  double iterations = 1;
  for (const Relation& relation : stage.relations) {
    for (const int64_t size : relation.sizes) iterations *= relation.exact ? size : 1;
  }
  if (iterations > kMostExactIterations) {
    return Refusal("the exact sizes of ", stage.name(), " multiply to more than 2^40");
  }
  return loops;
}

Made Fuse(Plan& plan, const Operands& operands) {
  KDYNO_ASSIGN_OR_RETURN(const LoopList parts, FindLoops(plan, operands, operands.size()));
  StagePlan& stage = *parts.stage;
  if (operands.size() == 1) return Qualified(stage, parts.names);
  for (size_t i = 1; i < operands.size(); ++i) {
    if (parts.positions[i] != parts.positions[i - 1] + 1) {
      return Refusal(operands.name(i), " is not directly inside ", operands.name(i - 1),
                     "; the order is ", absl::StrJoin(stage.loops, ", "));
    }
    if (stage.var(parts.names[i]).reduces != stage.var(parts.names[0]).reduces) {
      return Refusal("only one of ", operands.name(0), " and ", operands.name(i), " reduces");
    }
  }
  KDYNO_ASSIGN_OR_RETURN(const auto whole, Replace(parts, {absl::StrJoin(parts.names, "_")}));
  stage.relations.push_back({.whole = whole[0], .parts = parts.names});
  return Qualified(stage, whole);
}

Made Reorder(Plan& plan, const Operands& operands) {
  KDYNO_ASSIGN_OR_RETURN(LoopList list, FindLoops(plan, operands, operands.size()));
  std::ranges::sort(list.positions);
  for (size_t i = 0; i < operands.size(); ++i) list.stage->loops[list.positions[i]] = list.names[i];
  return Nothing();
}

Made Pack(Plan& plan, const Operands& operands) {
  KDYNO_ASSIGN_OR_RETURN(const LoopList list, FindLoops(plan, operands, operands.size()));
  StagePlan& stage = *list.stage;
  if (plan.IsOutput(stage.name())) {
    return Refusal(stage.name(), " is an output, whose layout is fixed");
  }
  for (const std::string& loop : stage.loops) {
    const bool named = absl::c_contains(list.names, loop);
    if (named == stage.var(loop).reduces) {
      return Refusal(stage.Qualify(loop), named ? " reduces, so it is not stored" : " is missing");
    }
  }
  for (const IterVar& var : stage.vars) {
    if (var.attr.dim_align_factor != 0 && !absl::c_contains(list.names, var.name)) {
      return Refusal("the alignment of ", stage.Qualify(var.name), " would be lost; set it later");
    }
  }
  stage.packed = list.names;
  return Nothing();
}

}  // namespace kdyno::primitives
