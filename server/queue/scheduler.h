#ifndef KDYNO_SERVER_QUEUE_SCHEDULER_H_
#define KDYNO_SERVER_QUEUE_SCHEDULER_H_

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "server/queue/backlog.h"
#include "server/queue/clock.h"
#include "server/queue/pools.h"
#include "server/queue/roster.h"
#include "server/store/artifact_store.h"

namespace kdyno {

// Moves the backlog through the workers, and speaks the coordinator's side of their protocol. It
// has no thread and no clock, so equal events give equal decisions. Not thread-safe.
class Scheduler {
 public:
  struct Options {
    double heartbeat_s = 2;
    double lease_s = 12;
    // After a restart nothing times out sooner than this, since the workers have yet to dial again.
    double rejoin_s = 5;
    // The coordinator starts a worker of its own. While no worker is connected nothing times out,
    // until StopExpectingWorker().
    bool expect_worker = false;
    // The same for each of these kinds of target, whose worker it starts once somebody wants one.
    std::vector<std::string> kinds_on_demand;
  };

  // `backlog` and `artifacts` must outlive it.
  Scheduler(Backlog& backlog, ArtifactStore& artifacts, const Options& options);

  void Add(std::shared_ptr<Batch> batch);
  // Adds a batch from before a restart.
  void Resume(std::shared_ptr<Batch> batch, TimePoint now);

  // Leaves alone those that have ended.
  void Cancel(std::span<const FutureKey> keys);

  LinkId Connect(WorkerLink& link, TimePoint now) { return roster_.Add(link, now); }
  // An error means that the stream must end.
  absl::Status Receive(LinkId id, const v1::WorkRequest& message, TimePoint now);
  // Does nothing the second time.
  void Disconnect(LinkId id, std::string_view cause);
  void DisconnectSilent(TimePoint now);
  // As admin.proto describes them.
  absl::Status Drain(std::string_view name);
  absl::Status ResumeWorker(std::string_view name);

  void CloseLinks() { roster_.CloseAll(); }

  // `why` goes into the message of STATUS_NO_WORKER. `kind` is one of those on demand, if any.
  void StopExpectingWorker(std::string_view why, const std::string& kind);
  bool awaiting_worker() const { return expect_worker_ && roster_.workers().empty(); }
  // Notes that somebody wants the demand's kind of worker, or else all kinds. Returns whether one
  // that is started on demand has yet to connect.
  bool Want(const Demand* demand);
  // Those that are wanted, and have yet to connect.
  std::set<std::string> AwaitedKinds() const;

  // Acts on the events so far: leases, recalls, and gives up on what no worker can take.
  void Advance(TimePoint now);

  // When DisconnectSilent() and Advance() next have something to do without an event.
  TimePoint next_silence_check() const { return roster_.next_check(); }
  TimePoint next_advance() const;

  v1::ListWorkersResponse ListWorkers(const std::optional<Demand>& demand) const;
  std::vector<WorkerReport> ReportOnWorkers() const { return roster_.Reports(); }

 private:
  absl::Status Welcome(Roster::Entry& entry, const v1::Hello& hello);
  void OnStarted(Worker& worker, uint64_t group, TimePoint now);
  void OnFinished(Worker& worker, const v1::GroupFinished& finished, TimePoint now);
  void OnReturned(Worker& worker, const v1::GroupReturned& returned, TimePoint now);
  void OnFailed(Worker& worker, uint64_t group, std::string_view cause, TimePoint now);

  void WakeWorkers(TimePoint now);
  void Dispatch(TimePoint now);
  bool LeaseFrom(const std::shared_ptr<Batch>& batch, const Opening& opening, TimePoint now);
  void Pause(Worker& worker, std::string why);
  void RetrySoon(TimePoint now);

  void ReviewSoon() { review_at_ = TimePoint::min(); }
  void Review(Batch& batch, Lane& lane, TimePoint now);
  std::string WhyNoWorker(const Lane& lane) const;
  bool HasWorkerOf(std::string_view kind) const;
  // Why the coordinator's own worker for it is missing, or empty.
  std::string OwnFailure(const Demand& demand) const;

  Backlog& backlog_;
  ArtifactStore& artifacts_;
  const Options options_;
  Roster roster_;
  Pools pools_;
  std::vector<std::shared_ptr<Batch>> arrivals_;  // Since the last round of leases.
  bool expect_worker_;
  std::set<std::string> wanted_kinds_;
  std::map<std::string, std::string> own_failures_;  // By kind, and "" for the first worker.
  TimePoint review_at_ = kNever;  // When to look for lanes that no worker can take.
  TimePoint retry_at_ = kNever;
};

}  // namespace kdyno

#endif  // KDYNO_SERVER_QUEUE_SCHEDULER_H_
