#ifndef KDYNO_WORKER_CUDA_SANDBOX_TVM_LAUNCHER_H_
#define KDYNO_WORKER_CUDA_SANDBOX_TVM_LAUNCHER_H_

#include <memory>

#include "absl/status/statusor.h"
#include "core/artifact/tvm_cuda_module.h"
#include "worker/cpu/loader/kernel.h"
#include "worker/cpu/loader/symbols.h"
#include "worker/cuda/sandbox/context.h"
#include "worker/cuda/sandbox/gpu_kernel.h"

namespace kdyno {

// Stands in for TVM's runtime: it serves the calls by name with which `host`, whose symbols these
// are, launches the kernels of `module`, and gives it workspace on the GPU.
absl::StatusOr<std::unique_ptr<GpuKernel>> ConnectTvmLauncher(const Context& context,
                                                              TvmCudaModule module,
                                                              std::unique_ptr<Kernel> host,
                                                              const Symbols& symbols);

}  // namespace kdyno

#endif  // KDYNO_WORKER_CUDA_SANDBOX_TVM_LAUNCHER_H_
