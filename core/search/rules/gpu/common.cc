#include "core/search/rules/gpu/common.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>
#include <numeric>
#include <utility>

#include "absl/algorithm/container.h"
#include "core/schedule/nest.h"
#include "core/schedule/tensor_intrinsic.h"

namespace kdyno::gpu {

Sampled SamplePowerOfTwo(Draft& draft, double best, int64_t least, int64_t most) {
  const auto exponent = [](double value) { return std::ilogb(std::max(1.0, value)); };
  const int highest = exponent(most);
  const int lowest = std::min(exponent(least), highest);
  const int likeliest = std::clamp(exponent(best * std::numbers::sqrt2), lowest, highest);
  Draft::Choices choices;
  for (int at = std::max(lowest, likeliest - 2); at <= std::min(highest, likeliest + 2); ++at) {
    constexpr int64_t kWeights[] = {8, 4, 1};
    choices.push_back({int64_t{1} << at, kWeights[std::abs(at - likeliest)]});
  }
  return draft.Sample(choices);
}

int64_t VectorWidth(Dtype dtype, int64_t extent) {
  return std::gcd<int64_t>(kGpuVectorBytes / InfoOf(dtype).size, extent);
}

void Arrange(Schedule& schedule, const std::vector<Loop>& loops) {
  if (loops.empty()) return;
  const std::vector<Loop> present = schedule.LoopsOf(loops[0].substr(0, loops[0].find('.')));
  std::vector<Loop> order = present;
  std::erase_if(order, [&](const Loop& loop) { return absl::c_contains(loops, loop); });
  order = Join(order, loops);
  if (order != present) schedule.Reorder(order);
}

Loop FuseAxes(Schedule& schedule, const Stage& stage, const std::vector<Var>& axes) {
  const std::vector<Loop> loops = LoopsOf(stage, axes);
  Arrange(schedule, loops);
  return loops.size() == 1 ? loops[0] : schedule.Fuse(loops);
}

std::optional<Access> MainAccess(const Plan& plan, const Stage& stage) {
  const std::vector<Access> accesses = AccessesOf(plan, stage);
  if (accesses.empty()) return std::nullopt;
  return std::ranges::max(accesses, {},
                          [](const Access& access) { return access.tensor.elements(); });
}

bool ReducesAlongMemory(const Plan& plan, const Stage& stage) {
  constexpr int64_t kFewestTerms = 8;
  const std::vector<Var> terms = LongAxes(stage.reduction_axes);
  const std::vector<Var> axes = LongAxes(stage.axes);
  const std::optional<Access> access = MainAccess(plan, stage);
  if (!access || terms.empty() || terms.back().extent < kFewestTerms) return false;
  return axes.empty() ||
         (access->StrideOf(terms.back()) == 1 && !access->FollowsMemory(axes.back()));
}

bool IsTooNarrow(const Draft& draft, const Stage& stage) {
  const bool along = ReducesAlongMemory(draft.schedule.plan(), stage);
  const double blocks = Iterations(stage.axes) / (along ? 1 : kWarpSize);
  return 2 * blocks < GpuOf(draft).multiprocessors &&
         Iterations(stage.reduction_axes) > (along ? 16384 : 1024);
}

std::optional<MatmulForm> TileableForm(const Stage& stage) {
  std::optional<MatmulForm> form = MatmulForm::Of(stage);
  const bool pays = form && Iterations(form->rows) >= 4 && Iterations(form->columns) >= 4 &&
                    Iterations(form->rows) * Iterations(form->columns) >= 64 &&
                    Iterations(form->terms) >= 4;
  return pays ? form : std::nullopt;
}

bool TakeIn(Draft& draft, const std::string& name, const Loop& location, double runs,
            int64_t most_elements) {
  const Stage stage = draft.StageNamed(name);
  if (TileableForm(stage) || (stage.reducer && IsTooNarrow(draft, stage))) return false;
  Schedule moved = draft.schedule;
  moved.ComputeAt(name, location);
  if (!moved.status().ok()) return false;
  const std::vector<Nest> nests = *InferNests(moved.plan());
  double elements = 1;
  for (const Range& range : nests[*moved.plan().FindStage(name)].region) elements *= range.extent;
  if (elements > most_elements || runs * elements > Iterations(stage.axes)) return false;
  draft.schedule = std::move(moved);
  draft.finished.insert(name);
  return true;
}

std::vector<std::string> AwaitingBefore(const Draft& draft, const std::string& name) {
  std::vector<std::string> names;
  for (const StagePlan& stage : draft.schedule.plan().stages) {
    if (stage.name() == name) break;
    if (draft.Awaits(stage.name())) names.insert(names.begin(), stage.name());
  }
  return names;
}

}  // namespace kdyno::gpu
