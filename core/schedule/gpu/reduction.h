#ifndef KDYNO_CORE_SCHEDULE_GPU_REDUCTION_H_
#define KDYNO_CORE_SCHEDULE_GPU_REDUCTION_H_

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "core/schedule/gpu/team.h"
#include "core/schedule/program.h"

namespace kdyno::gpu {

// Lowers a loop that reduces and is bound to that dimension of threads. Each thread reduces its own
// terms, lanes combine theirs by shuffles, and warps theirs through shared memory.
//
// `team` is that around the loop, and `deal` makes sections of a body for it.
absl::StatusOr<Block> ReduceAcrossThreads(
    const For& loop, int dimension, const Team& team,
    absl::FunctionRef<absl::StatusOr<Block>(const Block&)> deal);

}  // namespace kdyno::gpu

#endif  // KDYNO_CORE_SCHEDULE_GPU_REDUCTION_H_
