#ifndef KDYNO_WORKER_CUDA_SANDBOX_CONTEXT_H_
#define KDYNO_WORKER_CUDA_SANDBOX_CONTEXT_H_

#include <cstdint>
#include <memory>

#include "absl/status/statusor.h"
#include "worker/cuda/driver.h"
#include "worker/cuda/sandbox/rig_kernels.h"

namespace kdyno {

// The primary context of the only visible GPU, which CUDA's runtime shares, with the rig's own
// kernels. It lasts as long as the process. Kernels are queued on the default stream.
class Context {
 public:
  struct Traits {
    int multiprocessors;
    int l2_bytes;
    int most_shared_bytes;  // For a block of a kernel that asks for it.
    int architecture;       // 90 for sm_90.
    int maps_memory;
  };

  static absl::StatusOr<std::unique_ptr<Context>> Create();

  const Driver& driver() const { return driver_; }
  CUcontext handle() const { return handle_; }
  CUdevice device() const { return device_; }
  const Traits& traits() const { return traits_; }

  absl::Status Copy(CUdeviceptr to, CUdeviceptr from, uint64_t bytes) const;
  absl::Status Fill(CUdeviceptr to, uint64_t pattern, uint64_t bytes) const;
  absl::Status Inspect(CUdeviceptr tasks, CUdeviceptr results, uint64_t count) const;
  absl::Status Read(CUdeviceptr from, uint64_t bytes) const;
  // Shared memory keeps what earlier kernels left there, which may be just what a wrong one lacks.
  absl::Status SoilSharedMemory(uint64_t poison_round) const;
  absl::Status Hold(CUdeviceptr gate, double patience_seconds) const;
  absl::Status LaunchNothing() const;

  // Waits for every stream.
  absl::Status Synchronize() const;

 private:
  explicit Context(Driver driver) : driver_(std::move(driver)) {}

  absl::Status Start();

  template <typename... Words>
  absl::Status Launch(CUfunction function, uint64_t threads, Words... words) const;

  const Driver driver_;
  CUdevice device_ = 0;
  CUcontext handle_ = nullptr;
  Traits traits_ = {};
  CUdeviceptr sink_ = 0;
  CUfunction stage_ = nullptr;
  CUfunction inspect_ = nullptr;
  CUfunction read_ = nullptr;
  CUfunction soil_ = nullptr;
  CUfunction hold_ = nullptr;
  CUfunction nothing_ = nullptr;
};

}  // namespace kdyno

#endif  // KDYNO_WORKER_CUDA_SANDBOX_CONTEXT_H_
