#ifndef KDYNO_SERVER_QUEUE_BACKLOG_H_
#define KDYNO_SERVER_QUEUE_BACKLOG_H_

#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "server/queue/batch.h"
#include "server/queue/census.h"
#include "server/queue/dispatch.h"
#include "server/queue/shares.h"
#include "server/queue/worker.h"
#include "server/store/job_store.h"

namespace kdyno {

// Every unfinished job, and all the ways in which one moves: into a lease, back to its lane, or out
// with a result. Each move is noted for the next commit. Not thread-safe.
class Backlog {
 public:
  // `store` must outlive it. Group ids are made from `epoch`.
  Backlog(JobStore& store, int64_t epoch, Shares::ShareOf share_of);

  void Add(std::shared_ptr<Batch> batch);

  // Leases groups while there is room. Users are served by their shares, and each one's batches by
  // priority and then in turn. `lease` calls Grant(), and tells whether that worked.
  void TakeTurns(Room& room,
                 absl::FunctionRef<bool(const std::shared_ptr<Batch>&, const Opening&)> lease);

  // Whether a batch that has just come should have the place of a lease that has yet to start.
  bool GoesBefore(const Batch& batch, const Worker& worker, const Lease& lease) const;

  // `visit` may end jobs.
  void ForEachLane(absl::FunctionRef<void(Batch&, Lane&)> visit);

  // Leases jobs and returns the group to send. On an error nothing is leased, and a job whose
  // stored input is damaged has ended.
  absl::StatusOr<v1::Group> Grant(const std::shared_ptr<Batch>& batch, Assignment assignment);

  // Counts an attempt for each job of a lease that `worker` holds, unless it has started before.
  void Start(Worker& worker, uint64_t group);

  // Each of these ends a lease, which `worker` must hold.
  // Malformed results are InvalidArgument, and leave the lease as it is.
  absl::Status Finish(Worker& worker, const v1::GroupFinished& finished);
  void Requeue(Worker& worker, uint64_t group);
  void Lose(Worker& worker, uint64_t group, std::string_view cause);

  // Ends those jobs of a lease for which `check` fails. Tells whether there were any.
  bool EndUnless(
      Worker& worker, uint64_t group,
      absl::FunctionRef<absl::Status(const std::string& owner, const RunnerInput&)> check);

  // Gives an unfinished job its result.
  void End(FutureKey key, RunnerResult result);

  int64_t UnfinishedOf(const std::string& owner) const;
  // Of a pool that has any.
  int64_t UnfinishedIn(const Pool& pool) const { return unfinished_by_pool_.at(&pool); }

  // Null if it has ended.
  const Job* Find(FutureKey key) const;

  // Whether its result has yet to be stored.
  bool IsUnfinished(FutureKey key) const {
    return Find(key) != nullptr || changes_.results.contains(key);
  }

  // Whether its kernel may have started, while its result is not yet stored.
  bool IsRunning(FutureKey key) const;

  // How many of a batch's futures are running in that sense.
  int RunningIn(int64_t serial) const;

  // The part of a census that knows no workers.
  Census TakeCensus() const;
  Totals& totals() { return totals_; }

  // Stores the changes, and returns the futures that are done thereby. After an error the changes
  // are kept for the next call. Mere attempts are not worth a sync, and wait for other changes.
  absl::StatusOr<std::vector<FutureKey>> Commit();

  // Whether every job has a stored result.
  bool empty() const { return batches_.empty() && changes_.results.empty(); }

 private:
  // A batch's priority, negated, and its turn and serial.
  using Turn = std::tuple<int64_t, int64_t, int64_t>;
  static Turn TurnOf(const Batch& batch) {
    return {-int64_t{batch.priority}, batch.turn, batch.serial};
  }

  // One who has unfinished jobs.
  struct Owner {
    std::map<Turn, std::shared_ptr<Batch>> turns;
    int64_t last_turn = 0;
    Depth depth;
  };

  Lease Release(Worker& worker, uint64_t group);
  // Adds `change` to the counts of the batch, its owner and the lane's family.
  void Count(Batch& batch, const Lane& lane, Depth change);

  JobStore& store_;
  std::map<int64_t, std::shared_ptr<Batch>> batches_;  // By serial.
  std::map<std::string, Owner> owners_;
  std::map<const Pool*, int64_t> unfinished_by_pool_;
  std::map<std::string, Depth> families_;
  Totals totals_;
  Shares shares_;
  int64_t last_group_;
  JobChanges changes_;
  bool must_commit_ = false;
};

}  // namespace kdyno

#endif  // KDYNO_SERVER_QUEUE_BACKLOG_H_
