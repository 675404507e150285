#ifndef KDYNO_WORKER_AGENT_STATUS_FILE_H_
#define KDYNO_WORKER_AGENT_STATUS_FILE_H_

#include <filesystem>
#include <functional>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "core/base/mutex.h"
#include "worker/agent/agent.h"

namespace kdyno {

// What a probe reads, since a worker has no port. The file's one word is the state of the least
// ready agent, and the file grows old if any agent is stuck. It is removed on destruction.
// Thread-safe.
class StatusFile {
 public:
  // With an empty path it does nothing.
  explicit StatusFile(std::filesystem::path path) : path_(std::move(path)) {}
  ~StatusFile();

  // Replaces what a killed worker may have left there.
  absl::Status Reset();

  // Returns an agent's `pulse`, which must not outlive this.
  std::function<void(AgentState)> AddAgent();

 private:
  struct Agent {
    AgentState state = AgentState::kConnecting;
    bool has_pulsed = false;  // Since the last write.
  };

  void Pulse(size_t index, AgentState state);
  absl::Status Write(AgentState state) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const std::filesystem::path path_;
  Mutex mutex_;
  std::vector<Agent> agents_ ABSL_GUARDED_BY(mutex_);
  AgentState written_ ABSL_GUARDED_BY(mutex_) = AgentState::kConnecting;
};

}  // namespace kdyno

#endif  // KDYNO_WORKER_AGENT_STATUS_FILE_H_
