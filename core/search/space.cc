#include "core/search/space.h"

#include <optional>
#include <utility>

#include "core/base/status_macros.h"
#include "core/codegen/machine.h"
#include "core/search/rules/rules.h"

namespace kdyno {
namespace {

// A rule is left out where a step of it is refused, as for an op too large to unroll.
template <typename Rule>
bool Try(Draft& draft, const std::string& stage, Rule rule) {
  Draft attempt = draft;
  if (!rule(attempt, stage) || !attempt.schedule.status().ok()) return false;
  draft = std::move(attempt);
  return true;
}

absl::StatusOr<Schedule> Derive(const Computation& computation, const Target& target,
                                std::optional<uint64_t> seed) {
  KDYNO_ASSIGN_OR_RETURN(const Machine machine, Machine::Of(target));
  Draft draft(computation, machine, seed);
  for (const Stage& stage : computation.stages) Try(draft, stage.name, InlineIfCheap);
  // Readers first, since a stage's place is among their loops.
  for (auto stage = computation.stages.rbegin(); stage != computation.stages.rend(); ++stage) {
    if (!draft.Awaits(stage->name)) continue;
    Try(draft, stage->name, MoveToReaders);
    for (const auto rule : {TileInRegisters, ReduceOnThreads, ReduceInLanes, VectorizeElements}) {
      if (Try(draft, stage->name, rule)) break;
    }
  }
  return std::move(draft.schedule);
}

}  // namespace

absl::StatusOr<Schedule> DefaultSchedule(const Computation& computation, const Target& target) {
  return Derive(computation, target, std::nullopt);
}

absl::StatusOr<Schedule> SampleSchedule(const Computation& computation, const Target& target,
                                        uint64_t seed) {
  return Derive(computation, target, seed);
}

}  // namespace kdyno
