#include "core/search/rules/gpu/derive.h"

#include <algorithm>
#include <ranges>
#include <span>
#include <utility>

#include "core/search/rules/gpu/rules.h"

namespace kdyno::gpu {
namespace {

constexpr int kMostDraws = 16;

constexpr Draft::Rule kRules[] = {TileMatmul,        SplitLongReduction, ShareRows,
                                  TransposeInShared, SpreadElements,     BindElements};

Schedule Draw(const Computation& computation, const Machine& machine, std::optional<uint64_t> seed,
              std::span<const Draft::Rule> rules) {
  Draft draft(computation, machine, seed);
  for (const Stage& stage : computation.stages) draft.Try(InlineOnGpu, stage.name);
  // Readers first, since they take in what they can of the stages before them. Rules add stages.
  while (true) {
    const auto stages = draft.schedule.plan().stages | std::views::reverse;
    const auto next = std::ranges::find_if(stages, [&](const StagePlan& stage) {
      return stage.location.empty() && draft.Awaits(stage.name());
    });
    if (next == stages.end()) return std::move(draft.schedule);
    const std::string name = next->name();
    for (const Draft::Rule rule : rules) {
      if (draft.Try(rule, name)) break;
    }
    draft.finished.insert(name);
  }
}

}  // namespace

absl::StatusOr<Schedule> Derive(const Computation& computation, const Machine& machine,
                                std::optional<uint64_t> seed) {
  Random random(seed.value_or(0));
  for (int draw = 0; draw < kMostDraws; ++draw) {
    Schedule schedule = Draw(computation, machine, draw == 0 ? seed : random.Bits(), kRules);
    const absl::StatusOr<GpuProgram> program = schedule.Lower(*machine.gpu);
    if (program.ok() && program->FitsInRegisters(*machine.gpu)) return schedule;
  }
  // The last rule needs no shared memory, and few registers.
  return Draw(computation, machine, seed, std::span(kRules).last(1));
}

}  // namespace kdyno::gpu
