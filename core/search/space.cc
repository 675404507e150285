#include "core/search/space.h"

#include <optional>
#include <utility>

#include "core/base/status_macros.h"
#include "core/codegen/machine.h"
#include "core/search/rules/gpu/derive.h"
#include "core/search/rules/rules.h"

namespace kdyno {
namespace {

absl::StatusOr<Schedule> Derive(const Computation& computation, const Target& target,
                                std::optional<uint64_t> seed) {
  KDYNO_ASSIGN_OR_RETURN(const Machine machine, Machine::Of(target));
  if (machine.gpu) return gpu::Derive(computation, machine, seed);
  Draft draft(computation, machine, seed);
  for (const Stage& stage : computation.stages) draft.Try(InlineIfCheap, stage.name);
  // Readers first, since a stage's place is among their loops.
  for (auto stage = computation.stages.rbegin(); stage != computation.stages.rend(); ++stage) {
    if (!draft.Awaits(stage->name)) continue;
    draft.Try(MoveToReaders, stage->name);
    for (const auto rule : {TileInRegisters, ReduceOnThreads, ReduceInLanes, VectorizeElements}) {
      if (draft.Try(rule, stage->name)) break;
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

absl::Status CheckFits(const Schedule& schedule, const Target& target) {
  KDYNO_ASSIGN_OR_RETURN(const Machine machine, Machine::Of(target));
  if (!machine.gpu) return schedule.Lower().status();
  KDYNO_ASSIGN_OR_RETURN(const GpuProgram program, schedule.Lower(*machine.gpu));
  if (program.FitsInRegisters(*machine.gpu)) return absl::OkStatus();
  return Refusal("a block needs more than the target's ", machine.gpu->registers, " registers");
}

}  // namespace kdyno
