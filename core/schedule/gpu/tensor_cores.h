#ifndef KDYNO_CORE_SCHEDULE_GPU_TENSOR_CORES_H_
#define KDYNO_CORE_SCHEDULE_GPU_TENSOR_CORES_H_

#include "absl/status/status.h"
#include "core/schedule/gpu/gpu.h"
#include "core/schedule/program.h"

namespace kdyno::gpu {

// Replaces each IntrinsicCall, which is in a section of whole warps, with ldmatrix and mma. Refuses
// factors that ldmatrix cannot load.
absl::Status UseTensorCores(Block& block, const Gpu& gpu);

}  // namespace kdyno::gpu

#endif  // KDYNO_CORE_SCHEDULE_GPU_TENSOR_CORES_H_
