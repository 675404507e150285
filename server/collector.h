#ifndef KDYNO_SERVER_COLLECTOR_H_
#define KDYNO_SERVER_COLLECTOR_H_

#include <cstdint>
#include <stop_token>

#include "absl/status/status.h"
#include "absl/time/time.h"
#include "server/queue/queue.h"
#include "server/store/artifact_store.h"
#include "server/store/tuning_store.h"

namespace kdyno {

// Removes finished batches and unused artifacts, oldest first. It leaves all that ended or was used
// in the last hour, all that unfinished work may need, and every tuning record.
class Collector {
 public:
  struct Options {
    absl::Duration age = absl::Hours(30 * 24);
    int64_t bytes = int64_t{20} << 30;  // For results, and again for artifacts.
  };

  // The references must outlive it.
  Collector(Queue& queue, ArtifactStore& artifacts, TuningStore& tunings, Options options)
      : queue_(queue), artifacts_(artifacts), tunings_(tunings), options_(options) {}

  // At most `elapsed` is believed to have passed since the last time, whatever `now` says.
  absl::Status Collect(absl::Time now, absl::Duration elapsed, const std::stop_token& stop = {});

  // Collects soon, and then every few minutes.
  void Run(const std::stop_token& stop);

 private:
  absl::StatusOr<absl::Time> OldestUnfinishedTime();

  Queue& queue_;
  ArtifactStore& artifacts_;
  TuningStore& tunings_;
  const Options options_;
};

}  // namespace kdyno

#endif  // KDYNO_SERVER_COLLECTOR_H_
