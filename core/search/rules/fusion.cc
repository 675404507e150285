// The rules that decide where a stage is computed.
#include <algorithm>

#include "core/schedule/nest.h"
#include "core/schedule/sampling.h"
#include "core/search/rules/access.h"
#include "core/search/rules/rules.h"

namespace kdyno {
namespace {

// A halo or a tile's tail may be computed twice, up to this share of the whole.
constexpr double kMostRepeatedWork = 1.15;
// A chain of stages that each read the last twice would double with each one that is inlined.
constexpr int64_t kMostInlinedOperations = 64;

struct Placement {
  std::string location;
  double runs;      // How often the stage is computed.
  double elements;  // How many each time.
};

Placement Measure(Plan plan, size_t stage, const std::string& location) {
  plan.stages[stage].location = location == "root" ? "" : location;
  const std::vector<Nest> nests = *InferNests(plan);
  Placement placement = {location, 1, 1};
  for (const std::string& loop : nests[stage].enclosing) {
    const Plan::Place place = *plan.FindLoop(loop);
    placement.runs *= nests[place.stage].loops[place.loop].extent;
  }
  for (const Range& range : nests[stage].region) placement.elements *= range.extent;
  return placement;
}

}  // namespace

bool InlineIfCheap(Draft& draft, const std::string& name) {
  const Plan& plan = draft.schedule.plan();
  const Stage stage = draft.StageNamed(name);
  if (stage.reducer || plan.IsOutput(name)) return false;

  if (NodeCount(stage.value) > kMostInlinedOperations) return false;

  double reads = 0;
  bool only_stencils = true;
  for (const size_t position : plan.ReadersOf(name)) {
    const Stage& reader = plan.stages[position].stage;
    // In a small stencil, only the code for the borders tests for them.
    only_stencils &=
        IsStencil(plan, reader) && Iterations(reader.reduction_axes) <= kMostStencilTaps;
    for (const Access& access : AccessesOf(plan, reader)) {
      if (access.tensor.name == name) reads += Iterations(reader);
    }
  }
  const bool cheap = reads <= Iterations(stage) || stage.value.As<Expr::Read>() ||
                     (IsPadding(stage) && only_stencils && draft.Choose({{true, 3}, {false, 1}}));
  if (cheap) draft.schedule.Inline(name);
  return cheap;
}

bool MoveToReaders(Draft& draft, const std::string& name) {
  const Plan& plan = draft.schedule.plan();
  const Stage stage = draft.StageNamed(name);
  // A tile in registers wants many rows and columns at once, which its readers may not leave it.
  if (plan.IsOutput(name) || (stage.reducer && LongAxes(stage.axes).size() > 1)) return false;

  std::vector<Placement> placements;
  for (const std::string& location : primitives::LegalLocations(plan, name)) {
    if (location == "inline") continue;
    const Placement placement = Measure(plan, *plan.FindStage(name), location);
    if (placement.runs * placement.elements <= kMostRepeatedWork * Iterations(stage.axes)) {
      placements.push_back(placement);
    }
  }
  const auto smallest = std::ranges::min_element(placements, {}, [](const Placement& placement) {
    return std::pair(placement.elements, placement.runs);
  });
  if (smallest == placements.end() || smallest->location == "root") return false;
  const bool moves = draft.Choose({{true, 7}, {false, 1}});
  draft.schedule.ComputeAt(
      name, draft.schedule.SampleComputeLocation(name, moves ? smallest->location : "root"));
  return true;
}

}  // namespace kdyno
