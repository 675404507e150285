#include "server/queue/scheduler.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "core/base/logging.h"
#include "core/base/status_macros.h"
#include "core/base/text.h"
#include "core/runner/drained.h"
#include "core/runner/input.h"
#include "core/runner/result.h"
#include "server/queue/dispatch.h"

namespace kdyno {
namespace {

constexpr double kRetrySeconds = 1;
constexpr double kMaxRestSeconds = 60;

// The store forgets an artifact that a download shows to be damaged.
absl::Status CheckStillStored(ArtifactStore& artifacts, const std::string& owner,
                              const RunnerInput& input) {
  for (const ArtifactUse& use : ArtifactsOf(input)) {
    if (const auto sizes = artifacts.Use(owner, {use.digest}); sizes.ok() && sizes->empty()) {
      return absl::DataLossError(absl::StrCat("the coordinator's copy of artifact ", use.digest,
                                              " was damaged: run it again"));
    }
  }
  return absl::OkStatus();
}

void SendRecall(const Recall& recall) {
  recall.worker->leases.at(recall.group).recalled = true;
  v1::WorkResponse message;
  message.mutable_recall()->set_group_id(recall.group);
  recall.worker->link->Send(std::move(message));
}

void LogOf(const Worker& worker, LogLevel level, std::string_view event, std::string_view what) {
  Log({level,
       event,
       absl::StrCat("worker ", worker.name(), " ", what),
       {{"worker", worker.name()}}});
}

}  // namespace

Scheduler::Scheduler(Backlog& backlog, ArtifactStore& artifacts, const Options& options)
    : backlog_(backlog),
      artifacts_(artifacts),
      options_(options),
      roster_(options.lease_s),
      expect_worker_(options.expect_worker) {}

void Scheduler::Resume(std::shared_ptr<Batch> batch, TimePoint now) {
  batch->arrival = now;
  for (Lane* lane : batch->lanes) {
    lane->give_up_at = After(now, std::max(lane->traits.queue_timeout_s, options_.rejoin_s));
  }
  Add(std::move(batch));
}

void Scheduler::Add(std::shared_ptr<Batch> batch) {
  for (Lane* lane : batch->lanes) {
    lane->pool = pools_.For(*lane, roster_.workers());
    if (lane->pool->workers.empty()) ReviewSoon();
  }
  arrivals_.push_back(batch);
  backlog_.Add(std::move(batch));
}

void Scheduler::Cancel(std::span<const FutureKey> keys) {
  std::map<uint64_t, std::pair<Worker*, v1::WorkResponse>> notices;  // By group.
  for (const FutureKey key : keys) {
    const Job* const job = backlog_.Find(key);
    if (job == nullptr) continue;
    if (job->holder != nullptr) {
      const std::vector<int>& positions = job->holder->leases.at(job->tally.group).positions;
      auto& [holder, notice] = notices[job->tally.group];
      holder = job->holder;
      notice.mutable_cancel()->set_group_id(job->tally.group);
      notice.mutable_cancel()->add_indices(
          static_cast<int>(std::ranges::find(positions, key.position) - positions.begin()));
    }
    backlog_.End(key, FailedResult(v1::STATUS_CANCELLED, "cancelled before it had a result"));
  }
  for (auto& [group, notice] : notices) notice.first->link->Send(std::move(notice.second));
}

absl::Status Scheduler::Receive(LinkId id, const v1::WorkRequest& message, TimePoint now) {
  Roster::Entry* const entry = roster_.Find(id);
  if (entry == nullptr) return absl::UnavailableError("the lease has run out: dial again");
  roster_.Renew(*entry, now);
  if (message.has_hello() == entry->worker.has_value()) {
    return absl::InvalidArgumentError("a worker sends Hello first, and only once");
  }
  if (!entry->worker) return Welcome(*entry, message.hello());

  // A message about a group that the worker does not hold is a duplicate, and is ignored.
  Worker& worker = *entry->worker;
  if (message.has_heartbeat()) {
    v1::WorkResponse answer;
    answer.mutable_heartbeat();
    worker.link->Send(std::move(answer));
  } else if (message.has_standing()) {
    Pause(worker, message.standing().paused());
  } else if (message.has_started() && worker.leases.contains(message.started().group_id())) {
    OnStarted(worker, message.started().group_id(), now);
  } else if (message.has_finished() && worker.leases.contains(message.finished().group_id())) {
    OnFinished(worker, message.finished(), now);
  } else if (message.has_returned() && worker.leases.contains(message.returned().group_id())) {
    OnReturned(worker, message.returned(), now);
  }
  return absl::OkStatus();
}

absl::Status Scheduler::Welcome(Roster::Entry& entry, const v1::Hello& hello) {
  KDYNO_RETURN_IF_ERROR(roster_.Enroll(entry, hello));
  Worker& worker = *roster_.workers().back();
  LogOf(worker, LogLevel::kInfo, "worker_joined", "joined: " + worker.offer.info.device_model());
  v1::WorkResponse answer;
  answer.mutable_welcome()->set_name(worker.name());
  answer.mutable_welcome()->set_heartbeat_s(options_.heartbeat_s);
  answer.mutable_welcome()->set_lease_s(options_.lease_s);
  worker.link->Send(std::move(answer));
  pools_.Add(worker);
  ReviewSoon();
  return absl::OkStatus();
}

void Scheduler::OnStarted(Worker& worker, uint64_t group, TimePoint now) {
  const Batch& batch = *worker.leases.at(group).batch;
  const int before = batch.running;
  backlog_.Start(worker, group);
  backlog_.totals().waits.Add(std::chrono::duration<double>(now - batch.arrival).count(),
                              batch.running - before);
}

void Scheduler::OnFinished(Worker& worker, const v1::GroupFinished& finished, TimePoint now) {
  if (const absl::Status status = backlog_.Finish(worker, finished); !status.ok()) {
    OnFailed(worker, finished.group_id(), status.message(), now);
    return;
  }
  worker.failures = 0;
}

void Scheduler::OnReturned(Worker& worker, const v1::GroupReturned& returned, TimePoint now) {
  if (!returned.failure().empty()) {
    // Then neither the worker nor the other inputs are at fault.
    if (backlog_.EndUnless(worker, returned.group_id(),
                           std::bind_front(CheckStillStored, std::ref(artifacts_)))) {
      return backlog_.Requeue(worker, returned.group_id());
    }
    OnFailed(worker, returned.group_id(), returned.failure(), now);
    return;
  }
  if (!worker.leases.at(returned.group_id()).recalled) {
    worker.leaving = true;
    RetrySoon(now);
  }
  backlog_.Requeue(worker, returned.group_id());
}

void Scheduler::OnFailed(Worker& worker, uint64_t group, std::string_view cause, TimePoint now) {
  LogOf(worker, LogLevel::kWarning, "group_failed", absl::StrCat("failed a group: ", cause));
  // The rest doubles with each failure in a row.
  worker.rests_until = After(now, std::min(std::exp2(worker.failures++), kMaxRestSeconds));
  retry_at_ = std::min(retry_at_, *worker.rests_until);
  backlog_.Lose(worker, group, cause);
}

void Scheduler::Disconnect(LinkId id, std::string_view cause) {
  if (Roster::Entry* const entry = roster_.Find(id); entry != nullptr && entry->worker) {
    Worker& worker = *entry->worker;
    LogOf(worker, LogLevel::kInfo, "worker_left", absl::StrCat("left: ", cause));
    while (!worker.leases.empty()) {
      if (const auto& [group, lease] = *worker.leases.begin(); lease.started) {
        backlog_.Lose(worker, group, cause);
      } else {
        backlog_.Requeue(worker, group);
      }
    }
    pools_.Remove(worker);
    ReviewSoon();
  }
  roster_.Remove(id);
}

absl::Status Scheduler::Drain(std::string_view name) {
  KDYNO_ASSIGN_OR_RETURN(Worker* const worker, roster_.Named(name));
  v1::WorkResponse message;
  message.mutable_drain();
  worker->link->Send(std::move(message));
  // At once, and also for a worker of the last revision, which ignores that.
  if (worker->paused.empty()) Pause(*worker, kDrained);
  return absl::OkStatus();
}

absl::Status Scheduler::ResumeWorker(std::string_view name) {
  KDYNO_ASSIGN_OR_RETURN(Worker* const worker, roster_.Named(name));
  v1::WorkResponse message;
  message.mutable_resume();
  worker->link->Send(std::move(message));
  worker->failures = 0;
  worker->rests_until.reset();
  Pause(*worker, "");
  return absl::OkStatus();
}

void Scheduler::Pause(Worker& worker, std::string why) {
  if (why != worker.paused && why.empty())
    LogOf(worker, LogLevel::kInfo, "worker_resumed", "resumes");
  if (why != worker.paused && !why.empty())
    LogOf(worker, LogLevel::kWarning, "worker_paused", "pauses: " + why);
  worker.paused = std::move(why);
  for (const auto& [group, lease] : worker.leases) {
    if (!worker.paused.empty() && !lease.started && !lease.recalled) SendRecall({&worker, group});
  }
}

void Scheduler::DisconnectSilent(TimePoint now) {
  for (const LinkId id : roster_.FindSilent(now)) {
    roster_.Find(id)->link->Close();
    Disconnect(id, absl::StrCat("it was silent for ", FormatSeconds(options_.lease_s)));
  }
}

void Scheduler::StopExpectingWorker(std::string_view why, const std::string& kind) {
  if (kind.empty()) expect_worker_ = false;
  own_failures_[kind] = ToValidUtf8(why);
  ReviewSoon();
}

bool Scheduler::HasWorkerOf(std::string_view kind) const {
  return std::ranges::any_of(roster_.workers(), [&](const Worker* worker) {
    return worker->offer.target.kind().name == kind;
  });
}

bool Scheduler::Want(const Demand* demand) {
  bool awaits = false;
  for (const std::string& kind : options_.kinds_on_demand) {
    if (demand != nullptr && demand->target.kind().name != kind) continue;
    wanted_kinds_.insert(kind);
    awaits |= AwaitedKinds().contains(kind);
  }
  return awaits;
}

std::set<std::string> Scheduler::AwaitedKinds() const {
  std::set<std::string> kinds = wanted_kinds_;
  std::erase_if(kinds, [&](const std::string& kind) {
    return own_failures_.contains(kind) || HasWorkerOf(kind);
  });
  return kinds;
}

std::string Scheduler::OwnFailure(const Demand& demand) const {
  const std::string kind(demand.target.kind().name);
  if (own_failures_.contains(kind) && !HasWorkerOf(kind)) return own_failures_.at(kind);
  return own_failures_.contains("") && roster_.workers().empty() ? own_failures_.at("") : "";
}

void Scheduler::Advance(TimePoint now) {
  if (now >= retry_at_) WakeWorkers(now);
  Dispatch(now);
  if (now >= review_at_) {
    review_at_ = kNever;
    backlog_.ForEachLane([&](Batch& batch, Lane& lane) { Review(batch, lane, now); });
  }
}

TimePoint Scheduler::next_advance() const { return std::min(review_at_, retry_at_); }

void Scheduler::RetrySoon(TimePoint now) {
  retry_at_ = std::min(retry_at_, After(now, kRetrySeconds));
}

void Scheduler::WakeWorkers(TimePoint now) {
  retry_at_ = kNever;
  for (Worker* worker : roster_.workers()) {
    worker->leaving = false;
    if (worker->rests_until <= now) worker->rests_until.reset();
    retry_at_ = std::min(retry_at_, worker->rests_until.value_or(kNever));
  }
}

void Scheduler::Dispatch(TimePoint now) {
  Room room(roster_.workers());
  backlog_.TakeTurns(room, [&](const std::shared_ptr<Batch>& batch, const Opening& opening) {
    return LeaseFrom(batch, opening, now);
  });
  std::ranges::for_each(ChooseRecalls(roster_.workers(), room), SendRecall);
  // Otherwise a newcomer would wait for a running group, and then for the one behind that.
  for (const std::shared_ptr<Batch>& batch : std::exchange(arrivals_, {})) {
    if (batch->jobs.empty() || batch->jobs.begin()->second.holder != nullptr) continue;
    const auto gives_way = [&](const Worker& worker, const Lease& lease) {
      return backlog_.GoesBefore(*batch, worker, lease);
    };
    if (const std::optional<Recall> recall = ChooseToPass(*batch, gives_way)) SendRecall(*recall);
  }
}

bool Scheduler::LeaseFrom(const std::shared_ptr<Batch>& batch, const Opening& opening,
                          TimePoint now) {
  // Choosing a device model may leave a lane with larger tensors without a worker.
  if (opening.lane->destination->device_model.empty() && batch->lanes.size() > 1) ReviewSoon();
  absl::StatusOr<v1::Group> group =
      backlog_.Grant(batch, Assign(opening, backlog_.UnfinishedIn(*opening.lane->pool)));
  if (!group.ok()) {
    Log({LogLevel::kError, "store_failed", std::string(group.status().message())});
    RetrySoon(now);
    return false;
  }
  v1::WorkResponse message;
  *message.mutable_group() = *std::move(group);
  opening.worker->link->Send(std::move(message));
  return true;
}

void Scheduler::Review(Batch& batch, Lane& lane, TimePoint now) {
  if (awaiting_worker() || HasTaker(lane) || (lane.waiting.empty() && lane.suspects.empty()) ||
      Want(&lane.destination->demand)) {
    lane.give_up_at = kNever;
    return;
  }
  if (lane.give_up_at == kNever) lane.give_up_at = After(now, lane.traits.queue_timeout_s);
  if (now < lane.give_up_at) {
    review_at_ = std::min(review_at_, lane.give_up_at);
    return;
  }
  const RunnerResult result = FailedResult(v1::STATUS_NO_WORKER, WhyNoWorker(lane));
  for (const auto* positions : {&lane.waiting, &lane.suspects}) {
    while (!positions->empty()) backlog_.End({batch.serial, *positions->begin()}, result);
  }
}

std::string Scheduler::WhyNoWorker(const Lane& lane) const {
  Demand demand = lane.destination->demand;
  if (std::string failure = OwnFailure(demand); !failure.empty()) return failure;
  std::string preface;
  if (demand.device_model.empty() && !lane.destination->device_model.empty()) {
    demand.device_model = lane.destination->device_model;
    preface = absl::StrCat("its batch stays on ", demand.device_model, ", where it began; ");
  }
  return preface + NoWorkerMessage(demand, lane.traits.tensor_bytes, roster_.Offers());
}

v1::ListWorkersResponse Scheduler::ListWorkers(const std::optional<Demand>& demand) const {
  v1::ListWorkersResponse response = roster_.List(demand);
  if (const std::string failure = demand ? OwnFailure(*demand) : ""; !failure.empty())
    response.set_mismatch(failure);
  return response;
}

}  // namespace kdyno
