#include "worker/agent/group_run.h"

#include <algorithm>
#include <chrono>
#include <iterator>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/match.h"
#include "core/base/pause.h"
#include "core/base/status_macros.h"
#include "core/base/text.h"
#include "core/runner/input.h"
#include "core/runner/result.h"
#include "worker/health.h"

namespace kdyno {
namespace {

// Slurm and systemd may send SIGTERM to every process of a job, and reach a sandbox first. Its
// death is the candidate's only if the worker's own signal does not follow within this time.
constexpr std::chrono::seconds kSignalSpread(2);

bool WasTerminated(const RunnerResult& result) {
  return result.status() == v1::STATUS_CRASH && absl::StrContains(result.message(), "SIGTERM");
}

}  // namespace

GroupRun::GroupRun(v1::Group group, const GroupServices& services)
    : services_(services),
      id_(group.id()),
      inputs_(std::move_iterator(group.mutable_inputs()->begin()),
              std::move_iterator(group.mutable_inputs()->end())),
      on_drain_(services.drain, [this] { Recall(); }),
      thread_([this] { Main(); }) {}

GroupRun::~GroupRun() { Abandon(); }

void GroupRun::Recall() {
  {
    const MutexLock lock(mutex_);
    if (started_) return;
    giving_back_ = true;
  }
  stop_waiting_.request_stop();
}

void GroupRun::Abandon() {
  {
    const MutexLock lock(mutex_);
    giving_back_ = true;
  }
  stop_waiting_.request_stop();
  CancelFutures();
}

void GroupRun::CancelInputs(std::span<const int32_t> indices) {
  bool all_cancelled;
  {
    const MutexLock lock(mutex_);
    for (const int32_t index : indices) {
      if (index >= 0 && index < std::ssize(inputs_)) cancelled_.insert(index);
    }
    all_cancelled = cancelled_.size() == inputs_.size();
  }
  if (all_cancelled) stop_waiting_.request_stop();
  CancelFutures();
}

void GroupRun::CancelFutures() {
  RunnerFutures unwanted;
  {
    const MutexLock lock(mutex_);
    for (size_t i = 0; i < futures_.size(); ++i) {
      if (giving_back_ || cancelled_.contains(i)) unwanted.push_back(futures_[i]);
    }
  }
  for (const auto& future : unwanted) future->Cancel();
}

void GroupRun::Main() {
  absl::StatusOr<Results> results = Execute();
  if (results.ok() && std::ranges::any_of(*results, WasTerminated)) {
    Pause(kSignalSpread, stop_waiting_.get_token()).IgnoreError();
  }
  v1::WorkRequest ending;
  {
    const MutexLock lock(mutex_);
    futures_.clear();
    if (!results.ok() && cancelled_.size() == inputs_.size()) {
      results = Results(inputs_.size(), FailedResult(v1::STATUS_CANCELLED, "cancelled"));
    }
    if (results.ok() && !giving_back_) {
      ending.mutable_finished()->set_group_id(id_);
      for (RunnerResult& result : *results) {
        *ending.mutable_finished()->add_results() = std::move(result);
      }
    } else {
      ending.mutable_returned()->set_group_id(id_);
      if (!giving_back_ && !Health::TurnedAway(results.status())) {
        // An empty failure would say that nothing went wrong.
        const absl::Status& error = results.status();
        ending.mutable_returned()->set_failure(
            error.message().empty() ? error.ToString() : ToValidUtf8(error.message()));
      }
    }
  }
  if (!ending.returned().failure().empty()) services_.on_failure(ending.returned().failure());
  if (ending.has_returned()) services_.tell_standing();
  services_.connection.Send(ending);
  ended_ = true;
}

absl::StatusOr<GroupRun::Results> GroupRun::Execute() {
  if (inputs_.empty()) return Results();
  // Among other things, this makes every digest safe as a file name.
  KDYNO_RETURN_IF_ERROR(ValidateInputs(inputs_));
  std::set<std::string> digests;
  for (const RunnerInput& input : inputs_) {
    for (ArtifactUse& use : ArtifactsOf(input)) digests.insert(std::move(use.digest));
  }
  ArtifactCache::Hold hold(services_.cache, std::move(digests));
  KDYNO_RETURN_IF_ERROR(WithContext(Fetch(hold), "cannot fetch artifacts"));

  const int threads = inputs_.front().placement().threads();
  if (!services_.slots.Acquire(threads, stop_waiting_.get_token())) return absl::CancelledError();
  const absl::Cleanup release = [&] { services_.slots.Release(threads); };
  {
    const MutexLock lock(mutex_);
    if (giving_back_) return absl::CancelledError();
    started_ = true;
  }
  v1::WorkRequest started;
  started.mutable_started()->set_group_id(id_);
  services_.connection.Send(started);
  KDYNO_ASSIGN_OR_RETURN(Results results, RunOnDevice());
  const auto is_blamed = [](const RunnerResult& result) {
    return result.status() != v1::STATUS_OK && result.status() != v1::STATUS_CANCELLED;
  };
  // No candidate is to take the blame for this machine's disk.
  if (std::ranges::any_of(results, is_blamed)) KDYNO_RETURN_IF_ERROR(hold.Verify());
  return results;
}

absl::Status GroupRun::Fetch(ArtifactCache::Hold& hold) {
  const std::stop_token stop = stop_waiting_.get_token();
  const auto download = [&](std::span<const std::string> digests, const ChunkSink& sink) {
    return services_.connection.Download(digests, sink, stop);
  };
  // A failure counts against the inputs, which a dropped socket should not.
  constexpr int kAttempts = 3;
  for (int attempt = 1;; ++attempt) {
    absl::Status status = hold.Fetch(download, stop);
    const bool dropped = absl::IsUnavailable(status) || absl::IsCancelled(status);
    if (!dropped || attempt == kAttempts) return status;
  }
}

absl::StatusOr<GroupRun::Results> GroupRun::RunOnDevice() {
  KDYNO_ASSIGN_OR_RETURN(const RunnerFutures futures, services_.device.Run(inputs_));
  {
    const MutexLock lock(mutex_);
    futures_ = futures;
  }
  CancelFutures();

  // Even after an error, the slots and the artifacts are the device's until every future is done.
  Results results;
  absl::Status status;
  for (const auto& future : futures) {
    if (absl::StatusOr<RunnerResult> result = future->Result(); result.ok()) {
      results.push_back(*std::move(result));
    } else if (status.ok()) {
      status = result.status();
      for (const auto& other : futures) other->Cancel();
    }
  }
  KDYNO_RETURN_IF_ERROR(status);
  KDYNO_RET_CHECK(results.size() == inputs_.size());
  return results;
}

}  // namespace kdyno
