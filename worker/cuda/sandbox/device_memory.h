#ifndef KDYNO_WORKER_CUDA_SANDBOX_DEVICE_MEMORY_H_
#define KDYNO_WORKER_CUDA_SANDBOX_DEVICE_MEMORY_H_

#include <cstddef>
#include <memory>

#include "absl/status/statusor.h"
#include "worker/cuda/sandbox/context.h"

namespace kdyno {

// Memory on the GPU between wide ranges of addresses that fault, so that a stray access cannot
// reach the next allocation. A GPU that cannot map memory goes without them.
class DeviceMemory {
 public:
  // It has at least `bytes`, and is aligned to 256. `context` must outlive it.
  static absl::StatusOr<std::unique_ptr<DeviceMemory>> Allocate(const Context& context,
                                                                size_t bytes);

  DeviceMemory(const DeviceMemory&) = delete;
  DeviceMemory& operator=(const DeviceMemory&) = delete;
  // The GPU must be done with it.
  ~DeviceMemory();

  CUdeviceptr address() const { return address_; }
  size_t size() const { return size_; }

 private:
  explicit DeviceMemory(const Driver& driver) : driver_(driver) {}

  absl::Status Map(CUdevice device, size_t bytes);

  const Driver& driver_;
  CUdeviceptr reserved_ = 0;
  CUdeviceptr address_ = 0;
  size_t size_ = 0;
};

constexpr size_t RoundUp(size_t size, size_t unit) { return (size + unit - 1) / unit * unit; }

}  // namespace kdyno

#endif  // KDYNO_WORKER_CUDA_SANDBOX_DEVICE_MEMORY_H_
