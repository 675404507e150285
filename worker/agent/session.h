#ifndef KDYNO_WORKER_AGENT_SESSION_H_
#define KDYNO_WORKER_AGENT_SESSION_H_

#include <atomic>
#include <chrono>
#include <cstdint>
#include <map>
#include <memory>
#include <stop_token>

#include "absl/status/status.h"
#include "core/base/mutex.h"
#include "worker/agent/agent.h"
#include "worker/agent/group_run.h"

namespace kdyno {

struct SessionEnd {
  bool welcomed;
  absl::Status cause;
};

// One stream, from Hello until it ends and the device has let go of its groups.
//
// A Send can block for as long as the coordinator does not read. So one thread receives, one sends
// heartbeats, each group has its own, and the caller's only watches the clock and `stop`.
class Session {
 public:
  // Dials. The references must outlive it.
  Session(const AgentOptions& options, v1::Hello hello, Runner& device, ArtifactCache& cache);

  // Call it once.
  SessionEnd Run(const std::stop_token& stop);

 private:
  using Clock = std::chrono::steady_clock;

  void ReceiveMessages();
  void Handle(v1::WorkResponse response) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void SendHeartbeats();
  // If it has changed.
  void TellStanding();
  AgentState State() const;
  // Returns when the stream has ended or is silent for too long, on `stop`, or once drained.
  void Watch(const std::stop_token& stop);
  bool IsDrained() const ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void DropGroups();
  void End(absl::Status cause) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const AgentOptions& options_;
  const v1::Hello hello_;
  const std::unique_ptr<Connection> connection_;
  Slots slots_;
  const GroupServices services_;

  Mutex telling_;
  std::string told_ ABSL_GUARDED_BY(telling_);
  std::atomic<bool> is_overruled_ = false;  // The coordinator has changed what it was told.

  Mutex mutex_;
  CondVar changed_;
  bool welcomed_ ABSL_GUARDED_BY(mutex_) = false;
  bool taking_groups_ ABSL_GUARDED_BY(mutex_) = true;
  absl::Status cause_ ABSL_GUARDED_BY(mutex_);  // Ok until the stream ends.
  Clock::time_point last_heard_ ABSL_GUARDED_BY(mutex_) = Clock::now();
  Clock::duration patience_ ABSL_GUARDED_BY(mutex_);
  Clock::duration heartbeat_ ABSL_GUARDED_BY(mutex_) = {};
  std::map<uint64_t, std::unique_ptr<GroupRun>> groups_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace kdyno

#endif  // KDYNO_WORKER_AGENT_SESSION_H_
