#ifndef KDYNO_WORKER_HEALTH_H_
#define KDYNO_WORKER_HEALTH_H_

#include <chrono>
#include <functional>
#include <map>
#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "core/base/mutex.h"

namespace kdyno {

// Whether a device may take groups. The device probes itself before and after each group, and the
// agent tells the coordinator. Thread-safe.
//
// A probe's known time is the best that it has had. A device that turns slow tries again after a
// rest, and one that is wrong or drained waits for Resume().
class Health {
 public:
  using Clock = std::chrono::steady_clock;

  struct Options {
    // Otherwise a wrong answer just fails its group, and no time is too slow. That suits a worker
    // that nobody could replace or resume.
    bool pauses = true;
    double slowest = 2.5;  // Times the known time. Shared machines drift by a third.
    std::chrono::milliseconds patience{1000};  // For a clock to rise, or a slow spell to end.
    std::chrono::seconds rest{30};
    std::function<Clock::time_point()> now = Clock::now;
  };

  // Returns its seconds, or DataLoss for a wrong answer. After any other error nothing is known.
  using Probe = absl::FunctionRef<absl::StatusOr<double>()>;

  explicit Health(Options options) : options_(std::move(options)) {}

  // `part` has a known time of its own, as "core 3" does. An error ends the group.
  absl::Status CheckBefore(const std::string& part, Probe probe);
  absl::Status CheckAfter(const std::string& part, Probe probe);

  // Whether it is CheckBefore's, so that no kernel of the group has run.
  static bool TurnedAway(const absl::Status& error);

  void Drain();
  // Also forgets the known times.
  void Resume();

  // Why it takes no groups, or empty.
  std::string Paused() const;

 private:
  // Over the known time, which it may improve.
  double Slowdown(const std::string& part, double seconds);
  absl::Status Pause(const std::string& trouble, Clock::time_point until);
  std::string Trouble() const;

  const Options options_;
  mutable Mutex mutex_;
  std::map<std::string, double> known_seconds_ ABSL_GUARDED_BY(mutex_);
  std::string trouble_ ABSL_GUARDED_BY(mutex_);
  Clock::time_point trouble_until_ ABSL_GUARDED_BY(mutex_) = Clock::time_point::min();
  bool drained_ ABSL_GUARDED_BY(mutex_) = false;
};

}  // namespace kdyno

#endif  // KDYNO_WORKER_HEALTH_H_
