#ifndef KDYNO_WORKER_AGENT_GROUP_RUN_H_
#define KDYNO_WORKER_AGENT_GROUP_RUN_H_

#include <atomic>
#include <cstdint>
#include <functional>
#include <set>
#include <span>
#include <stop_token>
#include <string>
#include <thread>
#include <vector>

#include "absl/status/statusor.h"
#include "core/base/mutex.h"
#include "core/runner/runner.h"
#include "worker/agent/artifact_cache.h"
#include "worker/agent/connection.h"
#include "worker/agent/slots.h"

namespace kdyno {

// What the groups of one stream share. All of it outlives them.
struct GroupServices {
  Connection& connection;
  Runner& device;
  ArtifactCache& cache;
  Slots& slots;
  std::function<void(const std::string& failure)> on_failure;
  // Called before a group is given back, so that the coordinator knows first of any pause.
  std::function<void()> tell_standing = [] {};
  // Recalls every group, also those that come later.
  std::stop_token drain = {};
};

// One leased group, on a thread of its own: it fetches the artifacts, waits for slots, runs, and
// ends with GroupFinished or GroupReturned. Only that thread speaks of the group, which keeps its
// messages in order. Thread-safe.
class GroupRun {
 public:
  GroupRun(v1::Group group, const GroupServices& services);
  // Abandons the group, and waits for the device to let go of it.
  ~GroupRun();

  // Gives it back, unless it has started.
  void Recall();

  // Stops it and gives it back, even if it has started.
  void Abandon();

  // Indices that the group does not have are ignored.
  void CancelInputs(std::span<const int32_t> indices);

  // Whether its last message has been sent.
  bool Ended() const { return ended_; }

 private:
  using Results = std::vector<RunnerResult>;

  void Main();
  absl::StatusOr<Results> Execute();
  absl::Status Fetch(ArtifactCache::Hold& hold);
  absl::StatusOr<Results> RunOnDevice();
  void CancelFutures();

  const GroupServices& services_;
  const uint64_t id_;
  const std::vector<RunnerInput> inputs_;
  std::stop_source stop_waiting_;
  std::atomic<bool> ended_ = false;

  Mutex mutex_;
  bool started_ ABSL_GUARDED_BY(mutex_) = false;
  bool giving_back_ ABSL_GUARDED_BY(mutex_) = false;
  std::set<size_t> cancelled_ ABSL_GUARDED_BY(mutex_);
  RunnerFutures futures_ ABSL_GUARDED_BY(mutex_);

  const std::stop_callback<std::function<void()>> on_drain_;
  std::jthread thread_;  // Last, since it uses the rest.
};

}  // namespace kdyno

#endif  // KDYNO_WORKER_AGENT_GROUP_RUN_H_
