#ifndef KDYNO_SERVER_EMBEDDED_H_
#define KDYNO_SERVER_EMBEDDED_H_

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "core/base/child_process.h"
#include "server/queue/clock.h"
#include "server/queue/queue.h"
#include "server/rpc/attachments.h"

namespace kdyno {

// What an embedded coordinator does beyond any other: it keeps workers of its own running, and
// ends when nobody needs it. For one thread, which must outlive the workers. Stop the queue
// before destroying it, or a worker's end may count against its inputs.
class Embedded {
 public:
  // `queue`, which expects a worker, and `attachments` must outlive it. If there is no
  // `worker_command`, its error tells clients why they get no worker. For each kind that the queue
  // has on demand, it runs that command again with `--device KIND`.
  Embedded(Queue& queue, Attachments& attachments,
           absl::StatusOr<std::vector<std::string>> worker_command, TimePoint now);

  // Call it every so often. Returns false once it has stopped the queue for lack of use.
  bool Tend(TimePoint now);

  // Tells it of work that the queue does not show, such as a tuning job's between two batches.
  void NoteWork(TimePoint now) { last_busy_ = now; }

 private:
  struct OwnWorker {
    std::unique_ptr<ChildProcess> process;  // Null after giving up.
    TimePoint join_by = kNever;
    int deaths = 0;  // Since the last result.
  };

  void StartWorker(const std::string& kind, TimePoint now);
  void TendWorker(const std::string& kind, const Queue::Activity& activity, TimePoint now);
  void GiveUp(const std::string& kind, std::string_view why);

  Queue& queue_;
  Attachments& attachments_;
  const absl::StatusOr<std::vector<std::string>> worker_command_;
  const TimePoint start_;
  TimePoint last_busy_;

  std::map<std::string, OwnWorker> workers_;  // As in Queue::Activity::awaited.
  int64_t results_ = 0;
};

}  // namespace kdyno

#endif  // KDYNO_SERVER_EMBEDDED_H_
