#include "core/search/mutators/decisions.h"

#include <algorithm>
#include <iterator>

#include "absl/strings/str_cat.h"
#include "core/schedule/schedule.h"

namespace kdyno::search {
namespace {

// A loop whose extent a decision sets, alone or fused with others.
struct SizedLoop {
  Loop name;
  size_t decision;
  bool reduces;
  bool factored = false;  // Its iterations are partial results, so unrolling is not all it does.
  Use use = Use::kTileSize;
};

bool Reduces(const Plan& plan, const Loop& loop) { return plan.var(*plan.FindLoop(loop)).reduces; }

// Updates a loop that `step` names.
void Follow(const Step& step, const std::vector<Operand>& made, SizedLoop& loop) {
  if (step.primitive == "fuse") loop.name = std::get<Loop>(made[0]);
  if (step.primitive == "rfactor") loop.factored = true;
  if (step.primitive == "unroll" && loop.reduces && !loop.factored) loop.use = Use::kUnroll;
  if (step.primitive == "bind" && ToString(step).find(", threadIdx") != std::string::npos) {
    loop.use = Use::kThreads;
  }
}

// Nothing if the trace does not replay.
std::optional<std::vector<Decision>> Classify(const Computation& computation, const Trace& trace) {
  Schedule schedule(computation);
  std::vector<Decision> decisions;
  std::vector<SizedLoop> loops;
  const auto note = [&](size_t decision, Use use) {
    decisions[decision].use = std::max(decisions[decision].use, use);
  };
  for (size_t at = 0; at < trace.size(); ++at) {
    const Step& step = trace[at];
    const std::vector<Operand> made = schedule.Apply(step);
    if (!schedule.status().ok()) return std::nullopt;
    for (size_t i = 0; i < step.decision.size(); ++i) decisions.push_back({at, i});
    for (SizedLoop& loop : loops) {
      if (std::ranges::count(step.operands, Operand(loop.name)) > 0) Follow(step, made, loop);
    }
    for (size_t i = 0; i < step.operands.size(); ++i) {
      const auto* sampled = std::get_if<Sampled>(&step.operands[i]);
      if (sampled == nullptr) continue;
      const size_t decision = sampled->position;
      if (std::holds_alternative<std::string>(schedule.ValueOf(*sampled))) {
        note(decision, Use::kLocation);
      } else if (IsSplit(step)) {
        const Loop& inner = std::get<Loop>(made[i]);
        loops.push_back({inner, decision, Reduces(schedule.plan(), inner)});
      } else {
        note(decision, step.primitive == "pragma" ? Use::kUnroll : Use::kTileSize);
      }
    }
  }
  for (const SizedLoop& loop : loops) note(loop.decision, loop.use);
  return decisions;
}

}  // namespace

std::vector<Decision> DecisionFinder::Find(const Computation& computation, const Trace& trace,
                                           Use use) {
  std::optional<std::vector<Decision>>& all = by_structure_[StructureOf(trace)];
  if (!all) all = Classify(computation, trace);
  if (!all) return {};
  std::vector<Decision> found;
  std::ranges::copy_if(*all, std::back_inserter(found),
                       [&](const Decision& decision) { return decision.use == use; });
  return found;
}

bool IsSplit(const Step& step) { return step.primitive.starts_with("split"); }

std::string StructureOf(const Trace& trace) {
  std::string text;
  for (const Step& step : trace) {
    absl::StrAppend(&text, "\n", step.primitive, step.decision.size());
    if (step.primitive == "sample_category") continue;
    for (const Operand& operand : step.operands) {
      text += ' ';
      if (const auto* name = std::get_if<std::string>(&operand)) text += *name;
      if (const auto* sampled = std::get_if<Sampled>(&operand)) {
        absl::StrAppend(&text, "$", sampled->position);
      }
    }
  }
  return text;
}

}  // namespace kdyno::search
