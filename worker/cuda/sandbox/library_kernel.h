#ifndef KDYNO_WORKER_CUDA_SANDBOX_LIBRARY_KERNEL_H_
#define KDYNO_WORKER_CUDA_SANDBOX_LIBRARY_KERNEL_H_

#include <memory>

#include "worker/cpu/loader/kernel.h"
#include "worker/cpu/loader/symbols.h"
#include "worker/cuda/sandbox/gpu_kernel.h"

namespace kdyno {

// The host entry of the library at `path`, whose symbols these are. It may launch on any stream. A
// launch that CUDA's runtime refuses fails the call, even if the entry does not look.
std::unique_ptr<GpuKernel> BindLibraryKernel(std::unique_ptr<Kernel> entry, const char* path,
                                             const Symbols& symbols);

}  // namespace kdyno

#endif  // KDYNO_WORKER_CUDA_SANDBOX_LIBRARY_KERNEL_H_
