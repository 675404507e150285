// The unfinished part of a batch, as the scheduler holds it. The inputs stay in the store.
#ifndef KDYNO_SERVER_QUEUE_BATCH_H_
#define KDYNO_SERVER_QUEUE_BATCH_H_

#include <compare>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "absl/container/btree_map.h"
#include "absl/container/btree_set.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "core/target/routing.h"
#include "server/queue/clock.h"
#include "server/queue/grouping.h"
#include "server/store/job_store.h"

namespace kdyno {

struct Pool;
struct Worker;

// After this many lost workers an input runs alone, so that it takes no other down with it.
inline constexpr int kLossesUntilAlone = 2;
// After this many it is STATUS_WORKER_LOST.
inline constexpr int kMaxLosses = 5;

// What the inputs of one batch with equal placement share.
struct Destination {
  std::string key;  // Their placement in canonical form.
  Demand demand;
  std::string family;  // Of its target.
  // Chosen by the first lease. Until something is measured, it is free again when no lease is left.
  std::string device_model;
  bool measured = false;
  int leases = 0;
};

// Inputs of one batch that any group may mix.
struct Lane {
  double SecondsEach() const {
    return measured_seconds > 0 ? measured_seconds : traits.guessed_seconds;
  }

  struct Traits {
    int64_t tensor_bytes;
    Company company;
    double queue_timeout_s;
    double guessed_seconds;
    int priority;

    auto operator<=>(const Traits&) const = default;
  };

  Destination* destination;
  Traits traits;
  int number = 0;  // Its place among the batch's lanes.
  int size = 0;
  double measured_seconds = 0;  // Per input; zero until a group has finished.

  // The positions that are queued. Suspects are those that run alone.
  absl::btree_set<int> waiting;
  absl::btree_set<int> suspects;

  std::shared_ptr<const Pool> pool;
  TimePoint give_up_at = kNever;  // Set while no connected worker can take it.
};

// An unfinished future.
struct Job {
  Lane* lane;
  Tally tally;
  Worker* holder = nullptr;  // Of the lease `tally.group`. Null while queued.
};

class Batch {
 public:
  Batch() = default;
  Batch(const Batch&) = delete;
  Batch& operator=(const Batch&) = delete;

  // Queues a valid input. InvalidArgument if its target does not parse.
  absl::Status Add(int position, const RunnerInput& input, Tally tally = {});

  // Queues one that shares the lane of the input at `like`.
  void AddLike(int position, int like, Tally tally);

  // Takes the models on which earlier results were measured, by Destination::key.
  void KeepDeviceModels(const std::map<std::string, std::string>& models);

  // Puts a job into its lane's queue, or takes it out.
  void Enqueue(int position);
  void Dequeue(int position);

  int64_t serial = 0;
  std::string owner;
  TimePoint arrival;         // At this coordinator.
  int running = 0;           // Jobs whose lease has started.
  int priority = INT32_MIN;  // The highest of its inputs.
  int64_t turn = 0;  // Of an owner's batches of one priority, those with lower turns go first.
  absl::btree_map<int, Job> jobs;
  std::vector<Lane*> lanes;  // In the order of their first inputs.

 private:
  absl::StatusOr<Destination*> DestinationOf(const v1::Placement& placement);

  std::map<std::string, Destination> destinations_;  // By key.
  std::map<std::string, Destination*> spellings_;    // Saves parsing a target for each input.
  std::map<std::pair<Destination*, Lane::Traits>, Lane> lanes_;
};

}  // namespace kdyno

#endif  // KDYNO_SERVER_QUEUE_BATCH_H_
