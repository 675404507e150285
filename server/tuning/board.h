#ifndef KDYNO_SERVER_TUNING_BOARD_H_
#define KDYNO_SERVER_TUNING_BOARD_H_

#include <cstdint>
#include <map>
#include <optional>
#include <stop_token>
#include <utility>

#include "absl/status/statusor.h"
#include "core/base/mutex.h"
#include "kdyno/v1/tune.pb.h"
#include "server/queue/clock.h"

namespace kdyno {

// Where a job meets its clients: it shows them how it stands, and has one of them answer its calls.
// Thread-safe.
class Board {
 public:
  // What one client has been sent. For one thread.
  struct Reader {
    int64_t id;
    int64_t version = 0;
    TimePoint quiet_until = {};
    bool ended = false;  // It has been sent the job as done.
  };

  explicit Board(v1::Tuning tuning) : tuning_(std::move(tuning)) {}

  // The job's side.

  void Show(v1::Tuning tuning);
  bool HasAnswerer() const;

  // Nothing if no client answers, or once it has left, on `stop`, or at the deadline. A client that
  // has missed a deadline gets no more such calls until it has caught up.
  std::optional<v1::MutateAnswer> Ask(v1::MutateCall call, TimePoint deadline,
                                      const std::stop_token& stop);

  // Waits for as many clients as it takes. Nothing on `stop`.
  std::optional<v1::MeasureAnswer> Ask(v1::MeasureCall call, const std::stop_token& stop);

  // The coordinator is shutting down.
  void Close();

  // The clients' side.

  v1::Tuning tuning() const;
  v1::TuningState state() const;
  Reader NewReader();

  // It takes the place of any client that answered before.
  void StartAnswering(int64_t reader);
  void StopAnswering(int64_t reader);

  // The next message for this client, or nothing at the deadline. Unavailable after Close().
  absl::StatusOr<std::optional<v1::TuneResponse>> Next(Reader& reader, TimePoint deadline);

  // One for a call that is no longer open is dropped.
  absl::Status Answer(const v1::TuneRequest& answer);

 private:
  struct Call {
    v1::TuneResponse question;
    int64_t sent_to = 0;
    std::optional<v1::TuneRequest> answer;
  };

  void Wake();

  mutable Mutex mutex_;
  CondVar changed_;
  v1::Tuning tuning_ ABSL_GUARDED_BY(mutex_);
  int64_t version_ ABSL_GUARDED_BY(mutex_) = 1;
  bool closed_ ABSL_GUARDED_BY(mutex_) = false;
  int64_t last_id_ ABSL_GUARDED_BY(mutex_) = 0;   // Of readers and calls.
  int64_t answerer_ ABSL_GUARDED_BY(mutex_) = 0;  // A reader, or 0.
  int64_t overdue_ ABSL_GUARDED_BY(mutex_) = 0;   // A call, or 0.
  std::map<int64_t, Call> calls_ ABSL_GUARDED_BY(mutex_);
};

// The number by which a call and its answer go, or 0 for any other message.
int64_t CallOf(const v1::TuneResponse& message);
int64_t CallOf(const v1::TuneRequest& message);

}  // namespace kdyno

#endif  // KDYNO_SERVER_TUNING_BOARD_H_
