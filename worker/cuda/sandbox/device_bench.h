#ifndef KDYNO_WORKER_CUDA_SANDBOX_DEVICE_BENCH_H_
#define KDYNO_WORKER_CUDA_SANDBOX_DEVICE_BENCH_H_

#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "worker/cpu/loader/kernel.h"
#include "worker/cuda/cuda_protocol.h"
#include "worker/cuda/sandbox/context.h"
#include "worker/cuda/sandbox/device_memory.h"
#include "worker/sandbox/mapping.h"

namespace kdyno {

// A Bench's counterpart on the GPU: the tensors between their red zones, and the sets of values
// that they are staged from and compared with. Nothing large crosses the bus for a call that is
// right.
class DeviceBench {
 public:
  // `context` must outlive it. Tensors are fetched into `arena`.
  static absl::StatusOr<std::shared_ptr<DeviceBench>> Create(
      const Context& context, std::span<const SandboxArgument> arguments, Mapping arena);

  // `arguments` may differ from the bench's own in their shapes.
  std::vector<KernelArgument> ForKernel(std::span<const SandboxArgument> arguments) const;

  absl::Status Store(uint64_t name, const Mapping& parcel);
  bool Has(uint64_t name) const { return parcels_.contains(name); }

  // Queues the copying of that parcel's inputs, and the poisoning of the outputs.
  absl::Status Stage(uint64_t name, uint64_t poison_round);
  // The same again, for some of the tensors.
  absl::Status Restore(const ArgumentSet& arguments) const;

  // Queues a pass over the tensors that leaves L2 as an earlier call of the kernel would.
  absl::Status Warm() const;
  size_t bytes() const { return arena_.bytes().size(); }

  // After the calls. `findings` are by argument.
  absl::Status Inspect(std::span<TensorFindings> findings);
  // After calls that are not inspected, so that what they wrote there is not found after the next.
  absl::Status PaintRedZones() const;

 private:
  struct Tensor {
    size_t position;
    SandboxArgument argument;
    std::unique_ptr<DeviceMemory> memory;
    CUdeviceptr elements;
    uint64_t paint;
    bool was_written = false;  // By the latest calls.
  };

  struct Parcel {
    std::vector<ParcelEntry> entries;
    std::unique_ptr<DeviceMemory> memory;

    CUdeviceptr At(uint64_t offset) const {
      return offset == ParcelEntry::kAbsent ? 0 : memory->address() + offset;
    }
  };

  DeviceBench(const Context& context, size_t arguments, Mapping arena);

  absl::Status AddTensor(size_t position, const SandboxArgument& argument);
  uint64_t PoisonOf(const Tensor& tensor) const;
  Inspection PlanInspection(const Tensor& tensor) const;

  const Context& context_;
  const size_t argument_count_;
  const Mapping arena_;
  std::vector<Tensor> tensors_;
  std::unique_ptr<DeviceMemory> worksheet_;  // The results of an inspection, and then its tasks.
  std::map<uint64_t, Parcel> parcels_;
  const Parcel* staged_ = nullptr;
  uint64_t poison_round_ = 0;
};

}  // namespace kdyno

#endif  // KDYNO_WORKER_CUDA_SANDBOX_DEVICE_BENCH_H_
