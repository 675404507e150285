#ifndef KDYNO_SERVER_TUNING_TUNING_JOB_H_
#define KDYNO_SERVER_TUNING_TUNING_JOB_H_

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <stop_token>
#include <string_view>
#include <thread>
#include <vector>

#include "absl/status/statusor.h"
#include "core/base/mutex.h"
#include "core/search/tuner/tuner.h"
#include "server/queue/queue.h"
#include "server/store/tuning_store.h"
#include "server/tuning/board.h"
#include "server/tuning/builder.h"
#include "server/tuning/placement.h"

namespace kdyno {

// What all tuning jobs share. It must outlive them.
struct TuningContext {
  std::shared_ptr<Queue> queue;
  ArtifactStore& artifacts;
  TuningStore& store;
  CompilerPool& compilers;
  // No worker will come but those that the coordinator starts itself.
  bool embedded = false;
  // How long a job whose limits do not say waits for its first worker.
  double queue_timeout_s = 30;
  std::function<decltype(Tune)> tune = Tune;
};

// A stored job, and the thread that takes it to its end. Thread-safe.
class TuningJob final : private TuneHost {
 public:
  TuningJob(const TuningContext& context, StoredTuning stored);
  ~TuningJob() override { Suspend(); }

  // Call these two from one thread at a time. A job that is suspended stays unfinished, for the
  // next coordinator, and no longer uses the context.
  void Start();
  void Suspend();

  // It is done soon after.
  void Cancel() { Interrupt(absl::CancelledError("")); }

  const std::string& owner() const { return owner_; }
  Board& board() { return board_; }
  bool done() const { return done_; }
  // Whether it can go on with nobody's help.
  bool busy() const { return !done_ && !parked_; }
  // Whether it waits for the disk to take writes.
  bool stalled() const { return stalled_; }

 private:
  void Main(const std::stop_token& suspended);
  absl::Status Search();
  absl::Status AwaitRunner();
  absl::Status Conclude(const absl::Status& outcome);

  // Who can measure now, and whether a worker that the coordinator has started is on its way.
  struct Supply {
    WorkerPool pool;
    bool expected = false;
  };
  absl::StatusOr<Supply> Look();

  // Ends the search with this outcome, unless it has one.
  void Interrupt(absl::Status outcome);
  absl::Status Interruption();

  // With no reason, it runs.
  void ShowWaiting(std::string_view reason);
  // Shows the job only once it is committed.
  absl::Status Save(StoredTuning changed, std::span<const v1::Record> records = {});

  absl::StatusOr<std::vector<v1::Record>> Recall(const v1::Workload& workload) override;
  absl::Status Commit(std::span<const v1::Record> records,
                      const v1::TuneProgress& progress) override;
  int Slots() override;

  const TuningContext& context_;
  const std::string owner_;
  Board board_;
  std::stop_source interrupted_;
  std::atomic<bool> done_;
  std::atomic<bool> parked_ = false;
  std::atomic<bool> stalled_ = false;
  Mutex mutex_;
  absl::Status outcome_ ABSL_GUARDED_BY(mutex_);

  // For the job's thread, and for the tuner while that waits for it.
  StoredTuning stored_;
  int64_t tensor_bytes_ = 0;
  int64_t recalled_through_ = 0;
  int slots_ = 0;
  TimePoint slots_expire_ = {};

  std::jthread thread_;
};

}  // namespace kdyno

#endif  // KDYNO_SERVER_TUNING_TUNING_JOB_H_
