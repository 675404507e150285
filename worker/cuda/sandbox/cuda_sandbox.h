#ifndef KDYNO_WORKER_CUDA_SANDBOX_CUDA_SANDBOX_H_
#define KDYNO_WORKER_CUDA_SANDBOX_CUDA_SANDBOX_H_

#include "absl/status/status.h"
#include "worker/sandbox/confinement.h"
#include "worker/sandbox/protocol.h"

namespace kdyno {

// A SandboxMain: it creates a context, and then loads and calls any number of kernels in it. Its
// memory is a CudaBlock.
absl::Status RunCudaSandbox(SharedBlock& block, int memory_fd, const Confinement& confinement);

}  // namespace kdyno

#endif  // KDYNO_WORKER_CUDA_SANDBOX_CUDA_SANDBOX_H_
