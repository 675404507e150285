#ifndef KDYNO_WORKER_CUDA_CUDA_DEVICE_H_
#define KDYNO_WORKER_CUDA_CUDA_DEVICE_H_

#include <memory>

#include "absl/status/statusor.h"
#include "worker/cuda/gpu.h"
#include "worker/device.h"

namespace kdyno {

// Holds the GPU, proves that a sandbox can use it, and returns it as a device.
absl::StatusOr<std::unique_ptr<Device>> CreateCudaDevice(const Gpu& gpu, DeviceOptions options);

}  // namespace kdyno

#endif  // KDYNO_WORKER_CUDA_CUDA_DEVICE_H_
