#ifndef KDYNO_WORKER_CUDA_SANDBOX_STOPWATCH_H_
#define KDYNO_WORKER_CUDA_SANDBOX_STOPWATCH_H_

#include <atomic>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <vector>

#include "absl/status/statusor.h"
#include "worker/cuda/cuda_protocol.h"
#include "worker/cuda/sandbox/context.h"
#include "worker/cuda/sandbox/device_memory.h"

namespace kdyno {

// Times calls with events. A kernel holds the GPU at a gate until the calls and their events are
// all queued, so they run back to back, however slowly the host launches them.
class Stopwatch {
 public:
  using Step = std::function<absl::Status()>;

  enum class Streams : uint8_t { kDefault, kAll };

  struct Task {
    Step call;
    Streams streams;  // Those that `call` may use.
    TimingMode mode = TimingMode::kQueued;
    int64_t calls = 1;
    Step restore;  // If set, it comes between calls, outside the time.
  };

  struct Reading {
    double seconds = 0;  // Of all the calls.
    // The host kept the GPU waiting, so the time may be too long or too short.
    bool gave_up = false;
  };

  // The arguments must outlive it. It counts finished calls in `calls_done`.
  static absl::StatusOr<std::unique_ptr<Stopwatch>> Create(const Context& context,
                                                           std::atomic<uint64_t>& calls_done);

  // Whether tasks on those streams can have TimingMode::kQueued.
  bool CanQueue(Streams streams) {
    return streams == Streams::kDefault || OverheadOf(streams).ok();
  }

  // Returns once the GPU is idle.
  absl::StatusOr<Reading> Time(const Task& task);

  // Queues the flushing of L2. It reads, since dirty lines would be written back in a kernel's
  // time.
  absl::Status FlushCache();

 private:
  // The events around some calls.
  struct Lap {
    CUevent start;
    CUevent stop;
  };

  Stopwatch(const Context& context, std::atomic<uint64_t>& calls_done);

  absl::Status Start();
  absl::StatusOr<double> OverheadOf(Streams streams);
  absl::StatusOr<double> MeasureOverhead(Streams streams);
  absl::StatusOr<Reading> TimeBatch(const Task& task, int64_t laps, int64_t calls_per_lap);
  absl::Status QueueLap(const Task& task, const Lap& lap, int64_t calls);

  const Context& context_;
  const Driver& driver_;
  std::atomic<uint64_t>& calls_done_;
  volatile Gate* gate_ = nullptr;
  CUdeviceptr device_gate_ = 0;
  std::vector<Lap> laps_;
  CUevent all_work_ = nullptr;
  std::map<Streams, absl::StatusOr<double>> overheads_;
  std::unique_ptr<DeviceMemory> ballast_;
};

}  // namespace kdyno

#endif  // KDYNO_WORKER_CUDA_SANDBOX_STOPWATCH_H_
