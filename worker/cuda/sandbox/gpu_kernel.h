#ifndef KDYNO_WORKER_CUDA_SANDBOX_GPU_KERNEL_H_
#define KDYNO_WORKER_CUDA_SANDBOX_GPU_KERNEL_H_

#include "absl/status/status.h"
#include "worker/cuda/cuda_protocol.h"
#include "worker/cuda/sandbox/stopwatch.h"

namespace kdyno {

// A loaded entry, bound to its arguments. The GPU must be idle when it is destroyed.
class GpuKernel {
 public:
  virtual ~GpuKernel() = default;

  // Queues one call's work. Errors are as Driver::Check gives them.
  virtual absl::Status Call() = 0;

  virtual Stopwatch::Streams streams() const { return Stopwatch::Streams::kDefault; }

  // Of its launches so far.
  virtual KernelResources resources() const { return {}; }
};

}  // namespace kdyno

#endif  // KDYNO_WORKER_CUDA_SANDBOX_GPU_KERNEL_H_
