// Which inputs go to which worker. These functions choose, and the scheduler acts.
#ifndef KDYNO_SERVER_QUEUE_DISPATCH_H_
#define KDYNO_SERVER_QUEUE_DISPATCH_H_

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "absl/functional/function_ref.h"
#include "server/queue/batch.h"
#include "server/queue/pools.h"
#include "server/queue/worker.h"

namespace kdyno {

// Whether a connected worker can take the lane's inputs, now or later.
bool HasTaker(const Lane& lane);

// The slots that one of the lane's groups runs on.
inline int WeightOn(const Worker& worker, const Lane& lane) {
  return std::clamp(lane.destination->demand.threads, 1, worker.slots());
}

// The workers that could be given a group, during one round of leases. On a busy farm they are few,
// so a round's cost does not grow with the farm.
class Room {
 public:
  explicit Room(std::span<Worker* const> workers);

  bool IsLeft() const;
  // Some of these may have filled up since.
  std::span<Worker* const> In(const Pool& pool);

 private:
  std::vector<Worker*> workers_;
  std::map<const Pool*, std::vector<Worker*>> by_pool_;
};

// Where a batch's next group would go.
struct Opening {
  Lane* lane;
  Worker* worker;
  bool alone = false;
};

// Marks a worker as reserved if a suspect has to wait for it.
std::optional<Opening> FindOpening(const Batch& batch, Room& room);

struct Assignment {
  Opening opening;
  std::vector<int> positions;
  int weight;
};

// `backlog` counts the unfinished jobs of the lane's pool.
Assignment Assign(const Opening& opening, int64_t backlog);

struct Recall {
  Worker* worker;
  uint64_t group;
};

// Groups that wait for a slot on one worker while another could start them.
std::vector<Recall> ChooseRecalls(std::span<Worker* const> workers, Room& room);

// A group that waits for a slot that the batch could have, and that `gives_way` to it.
std::optional<Recall> ChooseToPass(const Batch& batch,
                                   absl::FunctionRef<bool(const Worker&, const Lease&)> gives_way);

}  // namespace kdyno

#endif  // KDYNO_SERVER_QUEUE_DISPATCH_H_
