#ifndef KDYNO_CORE_BASE_PAUSE_H_
#define KDYNO_CORE_BASE_PAUSE_H_

#include <chrono>
#include <condition_variable>
#include <mutex>
#include <stop_token>

#include "absl/status/status.h"

namespace kdyno {

// What every wait returns once its stop token asks it to end.
inline absl::Status Interrupted() { return absl::CancelledError("interrupted"); }

// Sleeps, unless interrupted.
inline absl::Status Pause(std::chrono::milliseconds duration, const std::stop_token& stop) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any().wait_for(lock, stop, duration, [] { return false; });
  return stop.stop_requested() ? Interrupted() : absl::OkStatus();
}

}  // namespace kdyno

#endif  // KDYNO_CORE_BASE_PAUSE_H_
