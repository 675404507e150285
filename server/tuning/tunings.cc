#include "server/tuning/tunings.h"

#include <algorithm>
#include <chrono>
#include <limits>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "core/base/digest.h"
#include "core/base/retry_delay.h"
#include "core/base/status_macros.h"
#include "google/protobuf/util/time_util.h"
#include "server/queue/canonical_bytes.h"
#include "server/queue/ids.h"
#include "server/tuning/records.h"
#include "server/tuning/spec.h"

namespace kdyno {
namespace {

// Each has threads of its own.
constexpr size_t kMaxUnfinished = 256;
constexpr int kMaxUnfinishedOfUser = 64;
constexpr std::chrono::seconds kRetryWhenFull(10);
// Longer than a job that waits for the disk takes to try again.
constexpr double kCancelSeconds = 3;

Follower Seat(std::shared_ptr<TuningJob> job, const v1::AttachTuning& how) {
  const Board::Reader reader = job->board().NewReader();
  if (how.answers()) job->board().StartAnswering(reader.id);
  return {std::move(job), reader, how.cancel_on_disconnect()};
}

absl::StatusOr<StoredTuning> NewTuning(const v1::StartTuning& request) {
  StoredTuning stored = {.request_id = request.request_id(),
                         .request_digest = DigestOf(CanonicalBytes(request.spec()))};
  v1::Tuning& tuning = stored.tuning;
  KDYNO_ASSIGN_OR_RETURN(*tuning.mutable_spec(), CompleteSpec(request.spec()));
  tuning.set_id("t" + NewBatchId());
  tuning.set_state(v1::TUNING_STATE_RUNNING);
  *tuning.mutable_create_time() = google::protobuf::util::TimeUtil::GetCurrentTime();
  for (int i = 0; i < tuning.spec().tasks_size(); ++i) tuning.mutable_progress()->add_tasks();
  return stored;
}

}  // namespace

absl::StatusOr<std::unique_ptr<Tunings>> Tunings::Open(TuningContext context) {
  std::unique_ptr<Tunings> tunings(new Tunings(std::move(context)));
  KDYNO_ASSIGN_OR_RETURN(std::vector<StoredTuning> unfinished,
                         tunings->store().ListUnfinished(std::numeric_limits<int>::max()));
  const MutexLock lock(tunings->mutex_);
  for (StoredTuning& stored : unfinished) {
    std::shared_ptr<TuningJob>& job = tunings->jobs_[stored.tuning.id()];
    job = std::make_shared<TuningJob>(tunings->context_, std::move(stored));
    job->Start();
  }
  return tunings;
}

absl::StatusOr<Follower> Tunings::Follow(const v1::TuneRequest& first, const Caller& caller) {
  if (first.has_start()) return Start(first.start(), caller);
  if (!first.has_attach()) {
    return absl::InvalidArgumentError("the first message must be start or attach");
  }
  const MutexLock lock(mutex_);
  KDYNO_ASSIGN_OR_RETURN(std::shared_ptr<TuningJob> job, Find(first.attach().id(), caller));
  return Seat(std::move(job), first.attach());
}

absl::StatusOr<Follower> Tunings::Start(const v1::StartTuning& request, const Caller& caller) {
  KDYNO_ASSIGN_OR_RETURN(StoredTuning stored, NewTuning(request));
  stored.tuning.set_owner(caller.user);
  v1::AttachTuning how;
  how.set_answers(true);
  how.set_cancel_on_disconnect(request.cancel_on_disconnect());

  const MutexLock lock(mutex_);
  if (stopped_) return ShuttingDown();
  KDYNO_ASSIGN_OR_RETURN(const auto earlier,
                         store().FindRequest(caller.user, request.request_id()));
  if (earlier) {
    if (earlier->request_digest != stored.request_digest) {
      return absl::AlreadyExistsError(
          absl::StrCat("tuning job ", earlier->tuning.id(),
                       " has this request_id and another spec: give each request its own"));
    }
    KDYNO_ASSIGN_OR_RETURN(std::shared_ptr<TuningJob> job, Find(earlier->tuning.id(), caller));
    return Seat(std::move(job), how);
  }

  std::erase_if(jobs_, [](const auto& entry) { return entry.second->done(); });
  const int64_t own = std::ranges::count_if(
      jobs_, [&](const auto& entry) { return entry.second->owner() == caller.user; });
  if (jobs_.size() >= kMaxUnfinished || (!caller.is_admin && own >= kMaxUnfinishedOfUser)) {
    return WithRetryDelay(absl::ResourceExhaustedError(absl::StrCat(
                              jobs_.size(), " tuning jobs are unfinished, and ", own,
                              " of them are yours: wait for some, or give one job many workloads")),
                          kRetryWhenFull);
  }
  KDYNO_RETURN_IF_ERROR(context_.queue->CheckDailyQuota(caller.user));
  KDYNO_RETURN_IF_ERROR(store().Save(stored));
  std::shared_ptr<TuningJob>& job = jobs_[stored.tuning.id()];
  job = std::make_shared<TuningJob>(context_, std::move(stored));
  // The client's mutators take part from the first mutation.
  Follower follower = Seat(job, how);
  job->Start();
  return follower;
}

absl::StatusOr<std::shared_ptr<TuningJob>> Tunings::Find(std::string_view id,
                                                         const Caller& caller) {
  if (stopped_) return ShuttingDown();
  const auto found = jobs_.find(id);
  if (found != jobs_.end() && caller.Sees(found->second->owner())) return found->second;
  KDYNO_ASSIGN_OR_RETURN(std::optional<StoredTuning> stored, store().Find(id));
  if (!stored || !caller.Sees(stored->tuning.owner())) {
    return absl::NotFoundError(absl::StrCat("no tuning job has the id '", id.substr(0, 64),
                                            "': `kdyno jobs` lists those of this coordinator"));
  }
  return std::make_shared<TuningJob>(context_, *std::move(stored));
}

absl::StatusOr<v1::Tuning> Tunings::Cancel(std::string_view id, const Caller& caller) {
  std::shared_ptr<TuningJob> job;
  {
    const MutexLock lock(mutex_);
    KDYNO_ASSIGN_OR_RETURN(job, Find(id, caller));
  }
  job->Cancel();
  const TimePoint start = std::chrono::steady_clock::now();
  for (Board::Reader reader = job->board().NewReader(); !reader.ended;) {
    const TimePoint now = std::chrono::steady_clock::now();
    if (job->stalled() && now > After(start, kCancelSeconds)) {
      return absl::ResourceExhaustedError("the job ends once that can be stored: " +
                                          job->board().tuning().message());
    }
    KDYNO_RETURN_IF_ERROR(job->board().Next(reader, After(now, kCancelSeconds)).status());
  }
  return job->board().tuning();
}

absl::StatusOr<v1::ListTuningsResponse> Tunings::List(const v1::ListTuningsRequest& request,
                                                      const Caller& caller) {
  if (request.limit() < 0) return absl::InvalidArgumentError("limit is negative: give 1 or more");
  const int limit = request.limit() == 0 ? 20 : request.limit();
  KDYNO_ASSIGN_OR_RETURN(std::vector<StoredTuning> stored,
                         request.unfinished_only() ? store().ListUnfinished(limit, caller.scope())
                                                   : store().List(limit, caller.scope()));
  const MutexLock lock(mutex_);
  if (stopped_) return ShuttingDown();
  v1::ListTuningsResponse response;
  for (StoredTuning& job : stored) {
    // Only a job itself knows what it waits for.
    const auto live = IsDone(job.tuning) ? jobs_.end() : jobs_.find(job.tuning.id());
    *response.add_tunings() =
        live == jobs_.end() ? std::move(job.tuning) : live->second->board().tuning();
  }
  return response;
}

absl::StatusOr<v1::GetBestResponse> Tunings::GetBest(const v1::GetBestRequest& request,
                                                     const Caller& caller) {
  // Any CPU worker, since to ask for another kind would start one.
  v1::ListWorkersRequest cpus;
  cpus.mutable_placement();
  KDYNO_ASSIGN_OR_RETURN(const v1::ListWorkersResponse listing, context_.queue->ListWorkers(cpus));
  std::vector<std::string> models;
  for (const v1::Worker& worker : listing.workers()) models.push_back(worker.info().device_model());
  return kdyno::GetBest(store(), caller.user, request, models);
}

absl::StatusOr<v1::Tuning> Tunings::Get(std::string_view id, const Caller& caller) {
  const MutexLock lock(mutex_);
  KDYNO_ASSIGN_OR_RETURN(const std::shared_ptr<TuningJob> job, Find(id, caller));
  return job->board().tuning();
}

Tunings::Unfinished Tunings::CountUnfinished() const {
  Unfinished count;
  const MutexLock lock(mutex_);
  for (const auto& [id, job] : jobs_) {
    const v1::TuningState state = job->board().state();
    count.running += state == v1::TUNING_STATE_RUNNING;
    count.waiting += state == v1::TUNING_STATE_WAITING;
  }
  return count;
}

bool Tunings::busy() const {
  const MutexLock lock(mutex_);
  return std::ranges::any_of(jobs_, [](const auto& entry) { return entry.second->busy(); });
}

void Tunings::Stop() {
  const MutexLock lock(mutex_);
  stopped_ = true;
  for (const auto& [id, job] : jobs_) job->Suspend();
}

}  // namespace kdyno
