#include "worker/agent/session.h"

#include <algorithm>
#include <thread>
#include <utility>

#include "core/base/text.h"
#include "core/runner/drained.h"

namespace kdyno {
namespace {

// How long a worker that is stopping waits for the coordinator to take its groups back.
constexpr std::chrono::seconds kFarewellTimeout(2);
// A group ends without a word to its session, which joins its thread while holding the lock.
constexpr std::chrono::milliseconds kDrainPoll(20);

std::chrono::steady_clock::duration Interval(double seconds, double otherwise) {
  return std::chrono::duration_cast<std::chrono::steady_clock::duration>(
      std::chrono::duration<double>(seconds > 0 ? std::min(seconds, 86400.0) : otherwise));
}

}  // namespace

Session::Session(const AgentOptions& options, v1::Hello hello, Runner& device, ArtifactCache& cache)
    : options_(options),
      hello_(std::move(hello)),
      connection_(options.dial()),
      slots_(hello_.worker().slots()),
      services_{.connection = *connection_,
                .device = device,
                .cache = cache,
                .slots = slots_,
                .on_failure =
                    [&options](const std::string& failure) {
                      options.report(AgentEvent::kGroupFailed, failure);
                    },
                .tell_standing = [this] { TellStanding(); },
                .drain = options.drain},
      told_(hello_.standing().paused()),
      patience_(options.welcome_timeout) {}

SessionEnd Session::Run(const std::stop_token& stop) {
  const std::jthread receiver([this] { ReceiveMessages(); });
  const std::jthread heart([this] { SendHeartbeats(); });
  Watch(stop);
  options_.pulse(options_.drain.stop_requested() ? AgentState::kDraining : AgentState::kConnecting);

  // While the stream lives, groups are given back by name, so that none counts as lost.
  std::jthread farewell;
  const MutexLock lock(mutex_);
  taking_groups_ = false;
  farewell = std::jthread([this] {
    DropGroups();
    connection_->EndSending();
  });
  const Clock::time_point deadline = Clock::now() + kFarewellTimeout;
  while (welcomed_ && cause_.ok() && changed_.WaitUntil(mutex_, deadline)) {
  }
  End(absl::CancelledError("the worker is stopping"));
  return {.welcomed = welcomed_, .cause = cause_};
}

void Session::ReceiveMessages() {
  v1::WorkRequest request;
  *request.mutable_hello() = hello_;
  connection_->Send(request);
  while (true) {
    absl::StatusOr<v1::WorkResponse> response = connection_->Receive();
    if (response.ok() && response->has_welcome()) {
      options_.report(AgentEvent::kConnected, response->welcome().name());
    }
    const MutexLock lock(mutex_);
    if (!response.ok()) return End(std::move(response).status());
    last_heard_ = Clock::now();
    Handle(*std::move(response));
  }
}

void Session::Handle(v1::WorkResponse response) {
  std::erase_if(groups_, [](const auto& entry) { return entry.second->Ended(); });
  switch (response.kind_case()) {
    case v1::WorkResponse::kWelcome:
      welcomed_ = true;
      heartbeat_ = Interval(response.welcome().heartbeat_s(), 1);
      patience_ = Interval(response.welcome().lease_s(), 10);
      changed_.NotifyAll();
      break;
    case v1::WorkResponse::kGroup:
      // One that arrives too late never starts, so the end of the stream requeues it at no cost.
      if (const uint64_t id = response.group().id(); taking_groups_ && !groups_.contains(id)) {
        groups_[id] = std::make_unique<GroupRun>(std::move(*response.mutable_group()), services_);
      }
      break;
    case v1::WorkResponse::kRecall:
      if (const auto group = groups_.find(response.recall().group_id()); group != groups_.end()) {
        group->second->Recall();
      }
      break;
    case v1::WorkResponse::kCancel:
      if (const auto group = groups_.find(response.cancel().group_id()); group != groups_.end()) {
        group->second->CancelInputs(response.cancel().indices());
      }
      break;
    case v1::WorkResponse::kDrain:
    case v1::WorkResponse::kResume:
      response.has_drain() ? options_.health->Drain() : options_.health->Resume();
      is_overruled_ = true;
      break;
    case v1::WorkResponse::kHeartbeat:
    case v1::WorkResponse::KIND_NOT_SET:  // From a newer coordinator.
      break;
  }
}

void Session::SendHeartbeats() {
  v1::WorkRequest request;
  request.mutable_heartbeat();
  {
    const MutexLock lock(mutex_);
    while (cause_.ok() && !welcomed_) changed_.Wait(mutex_);
    if (!cause_.ok()) return;
  }
  while (true) {
    options_.pulse(State());
    {
      const MutexLock lock(mutex_);
      const Clock::time_point due = Clock::now() + heartbeat_;
      while (cause_.ok() && changed_.WaitUntil(mutex_, due)) {
      }
      if (!cause_.ok()) return;
    }
    connection_->Send(request);
    TellStanding();
  }
}

void Session::TellStanding() {
  const MutexLock lock(telling_);
  const bool is_overruled = is_overruled_.exchange(false);
  const bool drains = options_.drain.stop_requested();
  // The coordinator takes any other reason for a fault.
  const std::string paused = drains ? kDrained : options_.health->Paused();
  if (std::exchange(told_, paused) != paused) {
    if (!drains)
      options_.report(paused.empty() ? AgentEvent::kResumed : AgentEvent::kPaused, paused);
  } else if (!is_overruled) {
    return;
  }
  v1::WorkRequest request;
  request.mutable_standing()->set_paused(paused);
  connection_->Send(request);
}

AgentState Session::State() const {
  if (options_.drain.stop_requested()) return AgentState::kDraining;
  return options_.health->Paused().empty() ? AgentState::kReady : AgentState::kPaused;
}

void Session::Watch(const std::stop_token& stop) {
  const auto wake = [this] {
    const MutexLock lock(mutex_);
    changed_.NotifyAll();
  };
  const std::stop_callback on_stop(stop, wake);
  const std::stop_callback on_drain(options_.drain, wake);
  const MutexLock lock(mutex_);
  while (cause_.ok() && !stop.stop_requested() && !IsDrained()) {
    if (Clock::now() >= last_heard_ + patience_) {
      const double seconds = std::chrono::duration<double>(patience_).count();
      return End(absl::DeadlineExceededError("no answer for " + FormatSeconds(seconds)));
    }
    changed_.WaitUntil(mutex_, options_.drain.stop_requested() ? Clock::now() + kDrainPoll
                                                               : last_heard_ + patience_);
  }
}

bool Session::IsDrained() const {
  return options_.drain.stop_requested() &&
         std::ranges::all_of(groups_, [](const auto& entry) { return entry.second->Ended(); });
}

void Session::DropGroups() {
  std::map<uint64_t, std::unique_ptr<GroupRun>> groups;
  {
    const MutexLock lock(mutex_);
    groups.swap(groups_);
  }
  // Waiting groups go first, or they would start in the slots that running ones free.
  for (const auto& [id, group] : groups) group->Recall();
  for (const auto& [id, group] : groups) group->Abandon();
}

void Session::End(absl::Status cause) {
  cause_.Update(std::move(cause));
  connection_->Abort();
  changed_.NotifyAll();
}

}  // namespace kdyno
