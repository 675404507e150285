#ifndef KDYNO_SERVER_WEB_RANKINGS_H_
#define KDYNO_SERVER_WEB_RANKINGS_H_

#include <cstdint>
#include <list>
#include <map>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "core/base/mutex.h"
#include "core/runner/result.h"
#include "server/store/job_store.h"

namespace kdyno {

// Sorts a batch's results, and reads a page of them. It has a connection of its own to the store,
// so the queue never waits for it, and it parses a result once while its batch is being looked at.
// Thread-safe.
class Rankings {
 public:
  static constexpr int kPageRows = 50;

  struct Row {
    int position;
    FutureRecord future;
    double best_s;  // Of those that it compares with, if it has a time.
  };

  struct Page {
    int first = 0;  // The place of `rows[0]`, from 0.
    int total = 0;
    std::vector<Row> rows;
  };

  struct Pages {
    Page ranked;  // The fastest first, and simulated times after all others.
    Page failed;  // By status.
    std::map<v1::Status, int> failures;
  };

  explicit Rankings(JobStore store) : store_(std::move(store)) {}

  // Pages count from 0, and one beyond the last is the last.
  absl::StatusOr<Pages> Read(int64_t batch, int ranked_page, int failed_page);

 private:
  struct Entry {
    v1::Status status;
    TimeKind time_kind;
    double time_s;
    int position;

    auto operator<=>(const Entry&) const = default;
  };

  struct Order {
    int64_t batch;
    int64_t mark = 0;  // See JobStore::ForEachNewResult.
    std::vector<Entry> ranked;
    std::vector<Entry> failed;
  };

  absl::Status BringToFront(int64_t batch) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  absl::StatusOr<Page> ReadPage(int64_t batch, const std::vector<Entry>& entries, int number)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  Mutex mutex_;
  JobStore store_ ABSL_GUARDED_BY(mutex_);
  std::list<Order> orders_ ABSL_GUARDED_BY(mutex_);  // The last one used first.
};

}  // namespace kdyno

#endif  // KDYNO_SERVER_WEB_RANKINGS_H_
