#ifndef KDYNO_WORKER_MEASURE_LANES_H_
#define KDYNO_WORKER_MEASURE_LANES_H_

#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <thread>
#include <vector>

#include "absl/status/statusor.h"
#include "core/base/mutex.h"
#include "core/runner/runner.h"
#include "core/runner/settable_future.h"

namespace kdyno {

// The threads of a device, each of which measures one group at a time. Thread-safe.
class Lanes {
 public:
  // Takes a position among a group's inputs.
  using IsCancelled = std::function<bool(size_t)>;
  // Returns one result for each input, or the device's own failure.
  using Measure = std::function<absl::StatusOr<std::vector<RunnerResult>>(
      std::span<const RunnerInput>, const IsCancelled&)>;

  Lanes(int count, Measure measure);

  // Cancels every group, and waits for their end.
  ~Lanes();

  // As Runner::Run, for valid inputs.
  RunnerFutures Add(std::span<const RunnerInput> inputs);

 private:
  struct Group {
    std::vector<RunnerInput> inputs;
    std::vector<std::shared_ptr<SettableFuture>> futures;
  };

  void RunLane();
  std::optional<Group> TakeGroup();

  const Measure measure_;
  Mutex mutex_;
  CondVar changed_;
  std::deque<Group> waiting_ ABSL_GUARDED_BY(mutex_);
  bool stopping_ ABSL_GUARDED_BY(mutex_) = false;
  std::vector<std::jthread> threads_;
};

}  // namespace kdyno

#endif  // KDYNO_WORKER_MEASURE_LANES_H_
