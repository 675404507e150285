#include "core/schedule/plan.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_join.h"
#include "core/base/status_macros.h"

namespace kdyno {

StagePlan::StagePlan(Stage definition) : stage(std::move(definition)) {
  for (const Var& axis : stage.axes) vars.push_back({.name = axis.name});
  for (const Var& axis : stage.reduction_axes) vars.push_back({.name = axis.name, .reduces = true});
  for (const IterVar& axis : vars) loops.push_back(axis.name);
}

IterVar& StagePlan::var(std::string_view name) {
  return *std::ranges::find(vars, name, &IterVar::name);
}

const IterVar& StagePlan::var(std::string_view name) const {
  return *std::ranges::find(vars, name, &IterVar::name);
}

std::vector<std::string> StagePlan::Dimensions() const {
  std::vector<std::string> names = packed;
  if (packed.empty()) {
    for (const Var& axis : stage.axes) names.push_back(axis.name);
  }
  return names;
}

Plan::Plan(const Computation& computation)
    : inputs(computation.inputs),
      stages(computation.stages.begin(), computation.stages.end()),
      outputs(computation.outputs) {}

absl::StatusOr<size_t> Plan::FindStage(std::string_view name) const {
  const auto found = std::ranges::find(stages, name, &StagePlan::name);
  if (found != stages.end()) return found - stages.begin();
  const auto append = [](std::string* text, const StagePlan& stage) { *text += stage.name(); };
  return Refusal("there is no stage '", name, "'; there are ", absl::StrJoin(stages, ", ", append));
}

absl::StatusOr<Plan::Place> Plan::FindLoop(std::string_view loop) const {
  const size_t dot = loop.find('.');
  if (dot == std::string_view::npos) {
    return Refusal("'", loop, "' is not a loop; write it as STAGE.LOOP");
  }
  KDYNO_ASSIGN_OR_RETURN(const size_t stage, FindStage(loop.substr(0, dot)));
  const std::vector<std::string>& loops = stages[stage].loops;
  const auto found = std::ranges::find(loops, loop.substr(dot + 1));
  if (found != loops.end()) return Place{stage, static_cast<size_t>(found - loops.begin())};
  return Refusal("there is no loop '", loop, "'; ", stages[stage].name(), " has ",
                 loops.empty() ? "none" : absl::StrJoin(loops, ", "));
}

absl::StatusOr<Tensor> Plan::FindTensor(std::string_view name) const {
  const auto input = std::ranges::find(inputs, name, &Tensor::name);
  if (input != inputs.end()) return *input;
  const auto stage = std::ranges::find(stages, name, &StagePlan::name);
  if (stage != stages.end()) return stage->stage.tensor();
  std::vector<std::string> names;
  names.reserve(inputs.size() + stages.size());
  for (const Tensor& other : inputs) names.push_back(other.name);
  for (const StagePlan& other : stages) names.push_back(other.name());
  return Refusal("there is no tensor '", name, "'; there are ", absl::StrJoin(names, ", "));
}

IterVar& Plan::var(Place place) {
  StagePlan& stage = stages[place.stage];
  return stage.var(stage.loops[place.loop]);
}

const IterVar& Plan::var(Place place) const {
  const StagePlan& stage = stages[place.stage];
  return stage.var(stage.loops[place.loop]);
}

bool Plan::IsOutput(std::string_view stage) const {
  return std::ranges::find(outputs, stage) != outputs.end();
}

std::vector<size_t> Plan::ReadersOf(std::string_view tensor) const {
  std::vector<size_t> readers;
  for (size_t i = 0; i < stages.size(); ++i) {
    const auto reads_it = [&](const Expr::Read* read) { return read->tensor == tensor; };
    if (std::ranges::any_of(ReadsOf(stages[i].stage.value), reads_it)) readers.push_back(i);
  }
  return readers;
}

}  // namespace kdyno
