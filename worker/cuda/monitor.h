#ifndef KDYNO_WORKER_CUDA_MONITOR_H_
#define KDYNO_WORKER_CUDA_MONITOR_H_

#include <chrono>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "worker/cuda/gpu.h"

namespace kdyno {

// Watches a GPU through NVML, and changes nothing. Without NVML it knows nothing. Not thread-safe.
class Monitor {
 public:
  struct Clocks {
    int sm_mhz;
    int memory_mhz;
    // Why the GPU runs slower than it can, if it does: "power cap", "temperature".
    std::vector<std::string> throttle_reasons;
  };

  explicit Monitor(const Gpu& gpu);
  ~Monitor();

  // A reading can take as long as a call, so a recent one that shows no throttling is reused.
  std::optional<Clocks> ReadClocks();

  // Those that have a context on the GPU.
  std::optional<int> CountProcesses() const;

 private:
  struct Nvml;

  std::unique_ptr<Nvml> nvml_;
  const bool is_partition_;
  std::optional<Clocks> latest_;
  std::chrono::steady_clock::time_point stale_at_;
  unsigned free_running_mhz_ = 0;  // The highest seen while nothing held the clock back.
};

}  // namespace kdyno

#endif  // KDYNO_WORKER_CUDA_MONITOR_H_
