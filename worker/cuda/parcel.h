#ifndef KDYNO_WORKER_CUDA_PARCEL_H_
#define KDYNO_WORKER_CUDA_PARCEL_H_

#include <span>

#include "absl/status/statusor.h"
#include "core/runner/tensor_spec.h"
#include "worker/measure/rig.h"
#include "worker/sandbox/mapping.h"

namespace kdyno {

// Whether the agent looks at the `t`th tensor itself after such a call, whatever the GPU finds.
bool MustBeFetched(const TensorSpec& tensor, size_t t, const CallPlan& plan);

// What a CUDA sandbox needs on the GPU for such calls, as ParcelEntry lays down. Expected values go
// only for large outputs of timed calls. The agent compares the rest, and all that the GPU refuses.
absl::StatusOr<Mapping> PackParcel(std::span<const TensorSpec> tensors, size_t arguments,
                                   const CallPlan& plan);

}  // namespace kdyno

#endif  // KDYNO_WORKER_CUDA_PARCEL_H_
