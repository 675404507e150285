#include "worker/cuda/sandbox/stopwatch.h"

#include <algorithm>
#include <array>

#include "absl/cleanup/cleanup.h"
#include "core/base/status_macros.h"

namespace kdyno {
namespace {

// A stream holds about a thousand launches. One more would wait for the gate, and the gate for it.
constexpr int64_t kBatchCalls = 64;
constexpr double kGatePatienceSeconds = 0.02;
// A cache does not evict in strict order, and a large GPU's is split in two.
constexpr size_t kCachesToFlush = 4;

}  // namespace

absl::StatusOr<std::unique_ptr<Stopwatch>> Stopwatch::Create(const Context& context,
                                                             std::atomic<uint64_t>& calls_done) {
  std::unique_ptr<Stopwatch> stopwatch(new Stopwatch(context, calls_done));
  KDYNO_RETURN_IF_ERROR(stopwatch->Start());
  return stopwatch;
}

Stopwatch::Stopwatch(const Context& context, std::atomic<uint64_t>& calls_done)
    : context_(context), driver_(context.driver()), calls_done_(calls_done), laps_(kBatchCalls) {}

absl::Status Stopwatch::Start() {
  void* gate = nullptr;
  KDYNO_CUDA(driver_, cuMemHostAlloc, &gate, sizeof(Gate), CU_MEMHOSTALLOC_DEVICEMAP);
  KDYNO_CUDA(driver_, cuMemHostGetDevicePointer, &device_gate_, gate, 0);
  gate_ = static_cast<Gate*>(gate);
  for (Lap& lap : laps_) {
    KDYNO_CUDA(driver_, cuEventCreate, &lap.start, CU_EVENT_DEFAULT);
    KDYNO_CUDA(driver_, cuEventCreate, &lap.stop, CU_EVENT_DEFAULT);
  }
  KDYNO_CUDA(driver_, cuEventCreate, &all_work_, CU_EVENT_DISABLE_TIMING);
  // A kernel's first launch may wait for an idle GPU, so it must not be behind the gate.
  return context_.LaunchNothing();
}

absl::StatusOr<Stopwatch::Reading> Stopwatch::Time(const Task& task) {
  double overhead = 0;
  if (task.mode == TimingMode::kQueued) {
    KDYNO_ASSIGN_OR_RETURN(overhead, OverheadOf(task.streams));
  }
  Reading total;
  for (int64_t done = 0; done < task.calls; done += kBatchCalls) {
    const int64_t calls = std::min(kBatchCalls, task.calls - done);
    const int64_t laps = task.restore ? calls : 1;
    if (done > 0 && task.restore) KDYNO_RETURN_IF_ERROR(task.restore());
    KDYNO_ASSIGN_OR_RETURN(const Reading batch, TimeBatch(task, laps, calls / laps));
    total.seconds += std::max(0.0, batch.seconds - static_cast<double>(laps) * overhead);
    total.gave_up |= batch.gave_up;
  }
  return total;
}

absl::StatusOr<double> Stopwatch::OverheadOf(Streams streams) {
  if (!overheads_.contains(streams)) overheads_[streams] = MeasureOverhead(streams);
  return overheads_[streams];
}

// What a lap takes beyond its calls, which is more than the shortest kernels do. A kernel's own
// start and end stay in its time, as in a profiler's.
absl::StatusOr<double> Stopwatch::MeasureOverhead(Streams streams) {
  if (streams == Streams::kAll &&
      (driver_.cuCtxWaitEvent == nullptr || driver_.cuCtxRecordEvent == nullptr))
    return absl::UnimplementedError("the driver cannot order all of a context's streams");
  const Task task = {.call = [&] { return context_.LaunchNothing(); }, .streams = streams};
  std::array<double, 15> overheads;
  for (double& overhead : overheads) {
    KDYNO_ASSIGN_OR_RETURN(const Reading one, TimeBatch(task, 1, 1));
    KDYNO_ASSIGN_OR_RETURN(const Reading many, TimeBatch(task, 1, 1 + kBatchCalls));
    overhead = one.seconds - (many.seconds - one.seconds) / kBatchCalls;
  }
  std::ranges::sort(overheads);
  return std::max(0.0, overheads[overheads.size() / 2]);
}

absl::StatusOr<Stopwatch::Reading> Stopwatch::TimeBatch(const Task& task, int64_t laps,
                                                        int64_t calls_per_lap) {
  gate_->open = 0;
  gate_->gave_up = 0;
  {
    const absl::Cleanup open = [&] { gate_->open = 1; };
    if (task.mode == TimingMode::kQueued)
      KDYNO_RETURN_IF_ERROR(context_.Hold(device_gate_, kGatePatienceSeconds));
    for (int64_t lap = 0; lap < laps; ++lap) {
      if (lap > 0) KDYNO_RETURN_IF_ERROR(task.restore());
      KDYNO_RETURN_IF_ERROR(QueueLap(task, laps_[lap], calls_per_lap));
    }
  }
  KDYNO_RETURN_IF_ERROR(context_.Synchronize());
  calls_done_.fetch_add(laps * calls_per_lap, std::memory_order_relaxed);

  Reading reading = {.gave_up = gate_->gave_up != 0};
  for (int64_t lap = 0; lap < laps; ++lap) {
    float milliseconds = 0;
    KDYNO_CUDA(driver_, cuEventElapsedTime, &milliseconds, laps_[lap].start, laps_[lap].stop);
    reading.seconds += 1e-3 * milliseconds;
  }
  return reading;
}

// No stream may start before the lap, or still be running after it.
absl::Status Stopwatch::QueueLap(const Task& task, const Lap& lap, int64_t calls) {
  const bool host_orders = task.mode != TimingMode::kQueued;
  const bool device_orders = !host_orders && task.streams == Streams::kAll;
  if (host_orders) KDYNO_RETURN_IF_ERROR(context_.Synchronize());
  KDYNO_CUDA(driver_, cuEventRecord, lap.start, nullptr);
  if (device_orders) KDYNO_CUDA(driver_, cuCtxWaitEvent, context_.handle(), lap.start);

  for (int64_t call = 0; call < calls; ++call) KDYNO_RETURN_IF_ERROR(task.call());

  if (host_orders) KDYNO_RETURN_IF_ERROR(context_.Synchronize());
  if (device_orders) {
    KDYNO_CUDA(driver_, cuCtxRecordEvent, context_.handle(), all_work_);
    KDYNO_CUDA(driver_, cuStreamWaitEvent, nullptr, all_work_, CU_EVENT_WAIT_DEFAULT);
  }
  KDYNO_CUDA(driver_, cuEventRecord, lap.stop, nullptr);
  return absl::OkStatus();
}

absl::Status Stopwatch::FlushCache() {
  if (!ballast_) {
    KDYNO_ASSIGN_OR_RETURN(
        ballast_, DeviceMemory::Allocate(context_, kCachesToFlush * context_.traits().l2_bytes));
  }
  return context_.Read(ballast_->address(), ballast_->size());
}

}  // namespace kdyno
