#ifndef KDYNO_CLIENT_DOCTOR_DEADLINE_H_
#define KDYNO_CLIENT_DOCTOR_DEADLINE_H_

#include <chrono>
#include <functional>
#include <stop_token>
#include <thread>

#include "core/base/pause.h"

namespace kdyno {

// A stop token that follows another, and also stops after a time.
class Deadline {
 public:
  Deadline(std::chrono::seconds patience, const std::stop_token& stop)
      : follower_(stop, [this] { source_.request_stop(); }),
        timer_([this, patience](const std::stop_token& destroyed) {
          if (Pause(patience, destroyed).ok()) source_.request_stop();
        }) {}

  std::stop_token token() const { return source_.get_token(); }

 private:
  std::stop_source source_;
  std::stop_callback<std::function<void()>> follower_;
  std::jthread timer_;
};

}  // namespace kdyno

#endif  // KDYNO_CLIENT_DOCTOR_DEADLINE_H_
