#ifndef KDYNO_WORKER_CUDA_SANDBOX_LOAD_GPU_KERNEL_H_
#define KDYNO_WORKER_CUDA_SANDBOX_LOAD_GPU_KERNEL_H_

#include <memory>
#include <span>

#include "absl/status/statusor.h"
#include "worker/cpu/loader/kernel.h"
#include "worker/cpu/loader/symbols.h"
#include "worker/cuda/sandbox/context.h"
#include "worker/cuda/sandbox/gpu_kernel.h"

namespace kdyno {

// Loads what the agent placed in the working folder: device code with a launch or a list of them,
// TVM's .tar, or a library whose entry takes device pointers. `symbols` gets those of any host
// code, which stays in the process for good.
absl::StatusOr<std::unique_ptr<GpuKernel>> LoadGpuKernel(const Context& context,
                                                         const CudaRequest& request,
                                                         const SharedBlock& block,
                                                         std::span<const KernelArgument> arguments,
                                                         Symbols& symbols);

}  // namespace kdyno

#endif  // KDYNO_WORKER_CUDA_SANDBOX_LOAD_GPU_KERNEL_H_
