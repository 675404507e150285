// The half of a worker that talks to the coordinator, as proto/kdyno/v1/worker.proto lays down.
#ifndef KDYNO_WORKER_AGENT_AGENT_H_
#define KDYNO_WORKER_AGENT_AGENT_H_

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <stop_token>
#include <string>

#include "worker/agent/artifact_cache.h"
#include "worker/agent/connection.h"
#include "worker/device.h"

namespace kdyno {

enum class AgentEvent : uint8_t {
  kConnected,     // With the name under which the worker is listed.
  kDisconnected,  // With the cause. Attempts that keep failing in the same way are reported once.
  kGroupFailed,   // With the cause.
  kPaused,        // Likewise.
  kResumed,
  kDraining,
};

// From the least ready to the most.
enum class AgentState : uint8_t { kConnecting, kDraining, kPaused, kReady };

struct AgentOptions {
  std::string name;
  std::map<std::string, std::string> labels;
  std::function<std::unique_ptr<Connection>()> dial;
  // Shared with the device.
  std::shared_ptr<Health> health = std::make_shared<Health>(Health::Options());
  // Called from any thread.
  std::function<void(AgentEvent, const std::string& detail)> report = [](auto, const auto&) {};
  // Called from any thread, with each heartbeat and each attempt to dial. So the calls go on while
  // the coordinator is down, and stop if the agent is stuck.
  std::function<void(AgentState)> pulse = [](AgentState) {};
  // Makes it give back the groups that have not started, finish the rest, and return.
  std::stop_token drain;
  // How long the coordinator may take to answer Hello.
  std::chrono::milliseconds welcome_timeout = std::chrono::seconds(10);
};

// Runs the coordinator's groups on `device`, and dials again whenever the stream ends. On `stop` it
// gives its groups back, and returns once the device is idle.
void RunAgent(const AgentOptions& options, Device& device, ArtifactCache& cache,
              const std::stop_token& stop);

}  // namespace kdyno

#endif  // KDYNO_WORKER_AGENT_AGENT_H_
