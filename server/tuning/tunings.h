#ifndef KDYNO_SERVER_TUNING_TUNINGS_H_
#define KDYNO_SERVER_TUNING_TUNINGS_H_

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "core/base/mutex.h"
#include "kdyno/v1/tune.pb.h"
#include "server/queue/caller.h"
#include "server/tuning/tuning_job.h"

namespace kdyno {

// One client's place at a job's board.
struct Follower {
  std::shared_ptr<TuningJob> job;
  Board::Reader reader;
  bool cancel_on_disconnect = false;
};

// The coordinator's tuning jobs, without sockets. Thread-safe.
class Tunings {
 public:
  // Resumes the jobs that are unfinished in the store.
  static absl::StatusOr<std::unique_ptr<Tunings>> Open(TuningContext context);
  ~Tunings() { Stop(); }

  // As tune.proto describes them. Follow() takes the first message of a call of Tune, and the
  // follower must end with the board's StopAnswering().
  absl::StatusOr<Follower> Follow(const v1::TuneRequest& first, const Caller& caller = {});
  absl::StatusOr<v1::Tuning> Cancel(std::string_view id, const Caller& caller = {});
  absl::StatusOr<v1::ListTuningsResponse> List(const v1::ListTuningsRequest& request,
                                               const Caller& caller = {});
  absl::StatusOr<v1::GetBestResponse> GetBest(const v1::GetBestRequest& request,
                                              const Caller& caller = {});

  absl::StatusOr<v1::Tuning> Get(std::string_view id, const Caller& caller);

  struct Unfinished {
    int running = 0;
    int waiting = 0;
  };
  Unfinished CountUnfinished() const;

  TuningStore& store() const { return context_.store; }

  // Whether some job can go on with nobody's help.
  bool busy() const;

  // Suspends every job. Later calls are Unavailable. Call it before the queue stops.
  void Stop();

 private:
  explicit Tunings(TuningContext context) : context_(std::move(context)) {}

  absl::StatusOr<Follower> Start(const v1::StartTuning& request, const Caller& caller);
  absl::StatusOr<std::shared_ptr<TuningJob>> Find(std::string_view id, const Caller& caller)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const TuningContext context_;
  mutable Mutex mutex_;
  // By id. Those that are done stay only until the next one starts.
  std::map<std::string, std::shared_ptr<TuningJob>, std::less<>> jobs_ ABSL_GUARDED_BY(mutex_);
  bool stopped_ ABSL_GUARDED_BY(mutex_) = false;
};

}  // namespace kdyno

#endif  // KDYNO_SERVER_TUNING_TUNINGS_H_
