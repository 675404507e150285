#ifndef KDYNO_SERVER_RPC_GATE_H_
#define KDYNO_SERVER_RPC_GATE_H_

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "core/base/mutex.h"
#include "server/queue/caller.h"
#include "server/queue/clock.h"
#include "server/store/access_store.h"

namespace kdyno {

// The secret in the value of an `authorization` header, or empty.
std::string BearerSecret(std::string_view authorization);

// Decides who may make a call, and how many. Thread-safe.
//
// The data folder's socket admits whoever can open it, and so does TCP until there is a token.
class Gate {
 public:
  struct Options {
    // For each user, over TCP. It may use ten seconds' worth at once.
    double calls_per_second = 500;
    int open_calls = 2000;
    std::function<TimePoint()> now = std::chrono::steady_clock::now;
  };

  struct Visitor {
    bool is_local;  // It came through the socket.
    std::string secret;
  };

  enum class Need : uint8_t { kClient, kWorker, kClientOrWorker, kAdmin, kMonitor };

  // An admitted call.
  struct Pass {
    Caller caller;
    bool is_worker = false;
    // A call that stays open asks this now and then, since its token may be revoked.
    std::function<absl::Status()> check;
    std::shared_ptr<void> place;  // Among its user's open calls.
  };

  // `access` must outlive it, and it its passes.
  Gate(const AccessStore& access, Options options)
      : access_(access), options_(std::move(options)) {}

  // Unauthenticated, PermissionDenied, or ResourceExhausted with a retry delay.
  absl::StatusOr<Pass> Admit(const Visitor& visitor, Need need);

 private:
  struct Traffic {
    TimePoint paid_until;  // When its calls so far would have been made, at the steady rate.
    int open = 0;
  };

  absl::StatusOr<Pass> Identify(const Visitor& visitor, Need need) const;
  absl::Status Count(const std::string& user);

  const AccessStore& access_;
  const Options options_;
  Mutex mutex_;
  std::map<std::string, Traffic> traffic_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace kdyno

#endif  // KDYNO_SERVER_RPC_GATE_H_
