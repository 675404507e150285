// This machine's GPUs, as the worker sees them. It creates no context: only sandboxes do.
#ifndef KDYNO_WORKER_CUDA_GPU_H_
#define KDYNO_WORKER_CUDA_GPU_H_

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "core/base/unique_fd.h"

namespace kdyno {

struct Gpu {
  int ordinal;        // Among those that CUDA_VISIBLE_DEVICES leaves.
  std::string model;  // "NVIDIA H100 80GB HBM3 (sm_90)"
  std::string uuid;   // As CUDA_VISIBLE_DEVICES takes it.
  std::string bus_id;
  std::string target;  // Canonical JSON.
  int64_t memory_bytes;
  bool is_partition;     // An instance of a MIG GPU.
  bool has_one_context;  // Its compute mode allows no second process.
  std::filesystem::path driver;
};

// That one, or else all. An error says whether the driver is missing or too old, or the device.
absl::StatusOr<std::vector<Gpu>> FindGpus(std::optional<int> ordinal);

// Keeps every other worker on this machine off the GPU, until the descriptor is closed.
absl::StatusOr<UniqueFd> HoldGpu(const Gpu& gpu);

}  // namespace kdyno

#endif  // KDYNO_WORKER_CUDA_GPU_H_
