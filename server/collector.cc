#include "server/collector.h"

#include <algorithm>
#include <limits>

#include "absl/time/clock.h"
#include "core/base/logging.h"
#include "core/base/pause.h"
#include "core/base/status_macros.h"

namespace kdyno {
namespace {

constexpr absl::Duration kGrace = absl::Hours(1);
static_assert(kGrace > ArtifactStore::kUseResolution);

// A short command's embedded coordinator is gone by then, and so is not slowed.
constexpr std::chrono::seconds kFirstDelay(2);
constexpr std::chrono::minutes kPeriod(5);
// Between two removals, so that others get the lock.
constexpr std::chrono::milliseconds kBreath(2);

// The oldest, if that is too old or the store is too large. Tells whether it removed any.
template <typename Store>
absl::StatusOr<bool> RemoveOne(Store& store, absl::StatusOr<bool> (Store::*remove)(absl::Time),
                               absl::Time too_old, absl::Time removable, int64_t most_bytes) {
  KDYNO_ASSIGN_OR_RETURN(const int64_t bytes, store.UsedBytes());
  return (store.*remove)(bytes > most_bytes ? removable : std::min(too_old, removable));
}

}  // namespace

absl::StatusOr<absl::Time> Collector::OldestUnfinishedTime() {
  absl::Time oldest;
  KDYNO_RETURN_IF_ERROR(queue_.WithStore([&](JobStore& jobs) {
    KDYNO_ASSIGN_OR_RETURN(oldest, jobs.OldestUnfinishedTime());
    return absl::OkStatus();
  }));
  KDYNO_ASSIGN_OR_RETURN(const auto jobs, tunings_.ListUnfinished(std::numeric_limits<int>::max()));
  for (const StoredTuning& job : jobs) {
    oldest = std::min(oldest, absl::FromUnixSeconds(job.tuning.create_time().seconds()));
  }
  return oldest;
}

absl::Status Collector::Collect(absl::Time now, absl::Duration elapsed,
                                const std::stop_token& stop) {
  KDYNO_RETURN_IF_ERROR(queue_.WithStore([&](JobStore& jobs) {
    KDYNO_ASSIGN_OR_RETURN(const absl::Time trusted, jobs.AdvanceTime(now, elapsed));
    now = std::min(now, trusted);
    return absl::OkStatus();
  }));
  for (bool removed = true; removed && Pause(kBreath, stop).ok();) {
    KDYNO_RETURN_IF_ERROR(queue_.WithStore([&](JobStore& jobs) {
      KDYNO_ASSIGN_OR_RETURN(removed, RemoveOne(jobs, &JobStore::RemoveOldestBatch,
                                                now - options_.age, now - kGrace, options_.bytes));
      return absl::OkStatus();
    }));
  }
  // A batch uses its artifacts when it is queued, so none of those was last used before that.
  KDYNO_ASSIGN_OR_RETURN(const absl::Time needed_since, OldestUnfinishedTime());
  for (bool removed = true; removed && Pause(kBreath, stop).ok();) {
    KDYNO_ASSIGN_OR_RETURN(removed,
                           RemoveOne(artifacts_, &ArtifactStore::RemoveOldest, now - options_.age,
                                     std::min(now, needed_since) - kGrace, options_.bytes));
  }
  return absl::OkStatus();
}

void Collector::Run(const std::stop_token& stop) {
  // Nothing tells how long it was down. Afterwards it catches up at twice the speed of time.
  absl::Duration elapsed = absl::Hours(24);
  for (std::chrono::milliseconds wait = kFirstDelay; Pause(wait, stop).ok(); wait = kPeriod) {
    const absl::Status status = Collect(absl::Now(), elapsed, stop);
    if (!status.ok() && status != ShuttingDown())
      Log({LogLevel::kWarning, "collection_failed",
           "cannot collect: " + std::string(status.message())});
    elapsed = 2 * absl::FromChrono(kPeriod);
  }
}

}  // namespace kdyno
