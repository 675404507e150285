#ifndef KDYNO_CORE_SCHEDULE_GPU_LOWER_H_
#define KDYNO_CORE_SCHEDULE_GPU_LOWER_H_

#include "absl/status/statusor.h"
#include "core/schedule/gpu/gpu.h"
#include "core/schedule/gpu/gpu_program.h"
#include "core/schedule/plan.h"

namespace kdyno::gpu {

// A schedule says only which loops are bound. Launches, the memory that each buffer lives in, and
// barriers all follow from that, so no schedule can get them wrong.
absl::StatusOr<GpuProgram> Lower(const Plan& plan, const Gpu& gpu);

}  // namespace kdyno::gpu

#endif  // KDYNO_CORE_SCHEDULE_GPU_LOWER_H_
