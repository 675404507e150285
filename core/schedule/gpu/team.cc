#include "core/schedule/gpu/team.h"

#include <ranges>
#include <utility>

#include "core/schedule/gpu/blocks.h"
#include "core/schedule/gpu/gpu_program.h"

namespace kdyno::gpu {

Var Team::thread() const { return {std::string(kThreadVar), Stride(3)}; }

Index Team::Position(int dimension) const {
  return Mod(FloorDiv(thread(), Stride(dimension)), extents[dimension]);
}

int64_t Team::Stride(int dimension) const {
  return dimension == 0 ? 1 : Stride(dimension - 1) * extents[dimension - 1];
}

Statement Team::Run(Block body) const {
  Conditions works = guards;
  for (int dimension = 0; dimension < 3; ++dimension) {
    if (!bound[dimension]) works.push_back(-Position(dimension));
  }
  return RunInAll(When(works, std::move(body)));
}

Statement Team::RunInAll(Block body) const {
  for (const Var& var : virtual_threads | std::views::reverse) {
    body = {Unrolled(var, std::move(body))};
  }
  return Section(thread(), std::move(body));
}

}  // namespace kdyno::gpu
