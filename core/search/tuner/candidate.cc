#include "core/search/tuner/candidate.h"

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "core/base/digest.h"
#include "core/schedule/schedule.h"

namespace kdyno::search {

std::optional<Candidate> Candidate::Of(Trace trace, const Computation& computation,
                                       const Machine& machine) {
  if (machine.gpu) {
    const auto program = Schedule::LowerTrace(computation, trace, *machine.gpu);
    if (!program.ok() || !program->FitsInRegisters(*machine.gpu)) return std::nullopt;
    return Candidate{std::move(trace), DigestOf(ToString(*program)),
                     FeaturesOf(*program, computation, *machine.gpu)};
  }
  const absl::StatusOr<Program> program = Schedule::LowerTrace(computation, trace);
  if (!program.ok()) return std::nullopt;
  return Candidate{std::move(trace), DigestOf(ToString(*program)),
                   FeaturesOf(*program, computation, machine)};
}

std::optional<Trace> CarryOver(const Trace& trace, const Computation& computation) {
  Schedule schedule(computation);
  for (Step step : trace) {
    const Loop* loop = step.operands.empty() ? nullptr : std::get_if<Loop>(&step.operands[0]);
    if (step.primitive == "sample_tile_sizes" && loop != nullptr) {
      const int64_t extent = std::max<int64_t>(1, schedule.ExtentOf(*loop));
      for (Operand& size : step.decision) {
        if (auto* number = std::get_if<int64_t>(&size)) *number = std::min(*number, extent);
      }
    }
    schedule.Apply(std::move(step));
  }
  return schedule.status().ok() ? std::optional(schedule.trace()) : std::nullopt;
}

double Distance(const Computation& a, const Computation& b) {
  constexpr double kUnlike = 100;
  const std::vector<Tensor> ours = a.Arguments();
  const std::vector<Tensor> theirs = b.Arguments();
  double distance = ours.size() == theirs.size() ? 0 : kUnlike;
  for (size_t i = 0; i < std::min(ours.size(), theirs.size()); ++i) {
    if (ours[i].dtype != theirs[i].dtype || ours[i].shape.size() != theirs[i].shape.size()) {
      distance += kUnlike;
      continue;
    }
    for (size_t axis = 0; axis < ours[i].shape.size(); ++axis) {
      distance += std::abs(std::log2(1.0 * ours[i].shape[axis] / theirs[i].shape[axis]));
    }
  }
  return distance;
}

}  // namespace kdyno::search
