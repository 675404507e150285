#ifndef KDYNO_CORE_SCHEDULE_GPU_SECTIONS_H_
#define KDYNO_CORE_SCHEDULE_GPU_SECTIONS_H_

#include <cstdint>

#include "absl/status/statusor.h"
#include "core/schedule/gpu/gpu.h"
#include "core/schedule/program.h"

namespace kdyno::gpu {

struct Sections {
  int64_t threads;
  Block body;
};

// Moves the loops that are bound to threads inwards, until they meet as the sections of a
// GpuLaunch. What they pass on the way, they take along or multiply:
//
//   for i bound to threadIdx.y:             allocate shared row[rows, n]
//     if i < 7:                             for thread:
//       allocate row[n]                =>     if thread / n < 7: row[thread / n, thread % n] = ...
//       for j bound to threadIdx.x:         for thread:
//         row[j] = ...                        if thread / n < 7 && thread % n < 1: ...
//       ...
//
// The result still means the same if it is run in order. It has no barriers yet.
absl::StatusOr<Sections> FormSections(const Block& block, const Gpu& gpu);

}  // namespace kdyno::gpu

#endif  // KDYNO_CORE_SCHEDULE_GPU_SECTIONS_H_
