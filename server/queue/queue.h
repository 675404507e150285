#ifndef KDYNO_SERVER_QUEUE_QUEUE_H_
#define KDYNO_SERVER_QUEUE_QUEUE_H_

#include <atomic>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "core/base/mutex.h"
#include "kdyno/v1/admin.pb.h"
#include "kdyno/v1/runner.pb.h"
#include "server/queue/backlog.h"
#include "server/queue/clock.h"
#include "server/queue/futures.h"
#include "server/queue/scheduler.h"
#include "server/queue/watch.h"
#include "server/queue/worker_link.h"
#include "server/store/artifact_store.h"
#include "server/store/job_store.h"

namespace kdyno {

struct Submission;

inline absl::Status ShuttingDown() {
  return absl::UnavailableError("the coordinator is shutting down");
}

v1::Allowance NoLimits(const std::string& user);

// The coordinator without its sockets. Thread-safe.
//
// Clients learn only what is stored. If a commit fails, its changes are kept and tried again, and
// no further group is leased until it has succeeded.
class Queue {
 public:
  struct Options {
    Scheduler::Options scheduler;
    double queue_timeout_s = 30;  // For inputs that give none.
    std::function<TimePoint()> now = std::chrono::steady_clock::now;
    // With every field set. It is called with the queue's lock held.
    std::function<v1::Allowance(const std::string& user)> allowance_of = NoLimits;
  };

  // Resumes what is unfinished in `store`. `artifacts` must outlive the queue.
  static absl::StatusOr<std::unique_ptr<Queue>> Open(JobStore store, ArtifactStore& artifacts,
                                                     Options options);
  ~Queue();

  // For clients, as runner.proto describes them.
  absl::StatusOr<v1::RunResponse> Run(const v1::RunRequest& request, const Caller& caller = {});
  absl::StatusOr<v1::CompareResponse> Compare(const v1::CompareRequest& request,
                                              const Caller& caller = {});
  absl::StatusOr<FutureList> Poll(const Ids& ids, const Caller& caller = {});
  absl::Status Cancel(const Ids& ids, const Caller& caller = {});
  absl::StatusOr<v1::ListBatchesResponse> ListBatches(const v1::ListBatchesRequest& request,
                                                      const Caller& caller = {});
  absl::StatusOr<v1::ListWorkersResponse> ListWorkers(const v1::ListWorkersRequest& request);

  // One batch, as ListBatches describes it, and its serial in the store.
  absl::StatusOr<std::pair<v1::Batch, int64_t>> GetBatch(std::string_view id, const Caller& caller);

  // Run, for code inside the coordinator. The batch is not listed, and a restart removes it, since
  // whoever waited for it is gone. It takes the owner's share, but no quota refuses it.
  absl::StatusOr<v1::RunResponse> RunInternal(const v1::RunRequest& request,
                                              const std::string& owner = "");

  absl::StatusOr<std::shared_ptr<Watch>> StartWatch(const Ids& ids, const Caller& caller = {});
  // Takes a message's worth of the futures that are done, which may be none.
  absl::StatusOr<FutureList> Collect(Watch& watch);

  // For admins, as admin.proto describes them.
  absl::Status Drain(std::string_view worker);
  absl::Status ResumeWorker(std::string_view worker);
  absl::Status AddUsage(v1::User& user);

  // Refuses, with a retry delay, once a user has had its day's device time.
  absl::Status CheckDailyQuota(const std::string& user);

  // Lets `use` have the store to itself, for what touches no unfinished batch.
  absl::Status WithStore(absl::FunctionRef<absl::Status(JobStore&)> use);

  // For workers. `link` must live until Disconnect(). An error from Receive() ends the stream.
  absl::StatusOr<LinkId> Connect(WorkerLink& link);
  absl::Status Receive(LinkId id, const v1::WorkRequest& message);
  void Disconnect(LinkId id, std::string_view cause);

  double queue_timeout_s() const { return options_.queue_timeout_s; }

  // See Scheduler::Options::expect_worker. AwaitWorker() returns once a worker is connected or none
  // is expected.
  absl::Status AwaitWorker();
  void StopExpectingWorker(std::string_view why, const std::string& kind = "");

  // Acts on the time that has passed: leases, queue timeouts and failed commits.
  void Tick();
  // Ticks whenever that is due, until Stop(). It needs the real clock.
  void KeepTime();

  struct Activity {
    bool idle;  // Every future is done.
    // The kinds of the workers that are started on demand, and "" for the first.
    std::set<std::string> awaited;
    int64_t results;  // Committed since it was opened.
  };
  Activity activity() const;

  // Somebody who waits for a worker before it can build counts as a queued input of that family, if
  // there is no other. Otherwise an autoscaler would never start the first worker.
  Census TakeCensus() const;

  // Closes every link and watch, at no cost to any future. Later calls are Unavailable.
  void Stop();
  bool StopIfIdle();

 private:
  Queue(JobStore store, ArtifactStore& artifacts, Options options, int64_t epoch);

  absl::Status Resume();
  absl::StatusOr<v1::RunResponse> Submit(Submission submission);
  absl::Status CheckRunning() const ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  absl::Status CheckDeviceTimeOf(const std::string& user) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  absl::Status Settle() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  absl::Status Commit() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  TimePoint NextTick() const ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void StopLocked() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const Options options_;
  ArtifactStore& artifacts_;

  std::atomic<int> arriving_ = 0;  // Workers' messages that wait for the lock.
  mutable Mutex mutex_;
  CondVar tick_moved_;
  CondVar workers_changed_;
  JobStore store_ ABSL_GUARDED_BY(mutex_);
  Backlog backlog_ ABSL_GUARDED_BY(mutex_);
  Scheduler scheduler_ ABSL_GUARDED_BY(mutex_);
  Watchers watchers_ ABSL_GUARDED_BY(mutex_);
  std::optional<TimePoint> retry_commit_at_ ABSL_GUARDED_BY(mutex_);
  TimePoint asleep_until_ ABSL_GUARDED_BY(mutex_) = kNever;
  int64_t results_ ABSL_GUARDED_BY(mutex_) = 0;
  // By family, the last two times that somebody asked for a worker and found none.
  std::map<std::string, std::pair<TimePoint, TimePoint>> vain_inquiries_ ABSL_GUARDED_BY(mutex_);
  int unsettled_ ABSL_GUARDED_BY(mutex_) = 0;  // Messages since the last Settle().
  bool stopped_ ABSL_GUARDED_BY(mutex_) = false;
};

}  // namespace kdyno

#endif  // KDYNO_SERVER_QUEUE_QUEUE_H_
