// Device code that the worker itself launches.
#ifndef KDYNO_WORKER_CUDA_SANDBOX_LAUNCHED_KERNEL_H_
#define KDYNO_WORKER_CUDA_SANDBOX_LAUNCHED_KERNEL_H_

#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "worker/cpu/loader/kernel.h"
#include "worker/cuda/sandbox/context.h"
#include "worker/cuda/sandbox/gpu_kernel.h"

namespace kdyno {

// An empty `entry` means "kernel".
absl::StatusOr<std::unique_ptr<GpuKernel>> LoadLaunchedKernel(
    const Context& context, std::string_view image, const std::string& entry,
    const LaunchShape& shape, std::span<const KernelArgument> arguments);

// `ptx` starts with a LaunchList.
absl::StatusOr<std::unique_ptr<GpuKernel>> LoadListedKernel(
    const Context& context, std::string_view ptx, std::span<const KernelArgument> arguments);

}  // namespace kdyno

#endif  // KDYNO_WORKER_CUDA_SANDBOX_LAUNCHED_KERNEL_H_
