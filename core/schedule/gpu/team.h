#ifndef KDYNO_CORE_SCHEDULE_GPU_TEAM_H_
#define KDYNO_CORE_SCHEDULE_GPU_TEAM_H_

#include <array>
#include <cstdint>
#include <vector>

#include "core/schedule/program.h"

namespace kdyno::gpu {

// The threads of a block that share the work at some point of a program.
struct Team {
  Var thread() const;
  // A thread's threadIdx.x, y or z, and how far apart are threads in which that differs by one.
  Index Position(int dimension) const;
  int64_t Stride(int dimension) const;

  // A section in which the team runs `body`.
  Statement Run(Block body) const;
  // One in which all the block's threads do.
  Statement RunInAll(Block body) const;

  std::array<int64_t, 3> extents = {1, 1, 1};  // Of the block.
  // Where no loop around is bound to a dimension, only its first position works.
  std::array<bool, 3> bound = {};
  Conditions guards;
  std::vector<Var> virtual_threads;  // Each thread does the work of all of these in turn.
};

}  // namespace kdyno::gpu

#endif  // KDYNO_CORE_SCHEDULE_GPU_TEAM_H_
