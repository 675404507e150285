// A connected worker, as the scheduler sees it.
#ifndef KDYNO_SERVER_QUEUE_WORKER_H_
#define KDYNO_SERVER_QUEUE_WORKER_H_

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/target/routing.h"
#include "server/queue/batch.h"
#include "server/queue/worker_link.h"

namespace kdyno {

// A group that a worker holds. It outlasts its jobs if they are cancelled.
struct Lease {
  std::shared_ptr<Batch> batch;
  Lane* lane;
  std::vector<int> positions;
  int weight;           // The slots that it takes.
  double charge_s = 0;  // What its owner's share has paid for it.
  bool alone = false;
  bool started = false;
  bool recalled = false;
};

struct Worker {
  const std::string& name() const { return offer.info.name(); }
  int slots() const { return offer.info.slots(); }

  WorkerLink* link;
  Offer offer;
  std::map<uint64_t, Lease> leases;  // By group id, so oldest first.
  int load = 0;                      // The sum of their weights.
  int64_t finished = 0;
  int failures = 0;  // Groups in a row that it could not run.
  // Set after a failure. Until then it gets only what no sounder worker can take.
  std::optional<TimePoint> rests_until;
  std::string paused;     // Why it is to get nothing: it is drained, or has failed its probe.
  bool leaving = false;   // It gave a group back unasked.
  bool reserved = false;  // It is being emptied for an input that runs alone.
};

}  // namespace kdyno

#endif  // KDYNO_SERVER_QUEUE_WORKER_H_
