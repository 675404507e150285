#include "server/queue/queue.h"

#include <algorithm>
#include <limits>
#include <map>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "core/base/logging.h"
#include "core/base/status_macros.h"
#include "core/runner/input.h"
#include "server/queue/admission.h"
#include "server/queue/quotas.h"

namespace kdyno {
namespace {

// Well under the 4 MiB that gRPC clients accept by default.
constexpr size_t kWatchMessageBytes = 512 << 10;
constexpr double kCommitRetrySeconds = 1;
constexpr int kMostMessagesPerCommit = 256;
// Whoever waits for a worker asks ten times a second. One who asks just once is only looking.
constexpr double kInquirySeconds = 3;

absl::StatusOr<std::shared_ptr<Batch>> LoadBatch(JobStore& store, const BatchRecord& record) {
  auto batch = std::make_shared<Batch>();
  batch->serial = record.serial;
  batch->owner = record.owner;
  KDYNO_RETURN_IF_ERROR(
      store.ForEachUnfinished(record.serial, [&](const JobStore::Unfinished& job) {
        if (const int* like = std::get_if<int>(&job.input_or_like)) {
          batch->AddLike(job.position, *like, job.tally);
          return absl::OkStatus();
        }
        const RunnerInput& input = *std::get<const RunnerInput*>(job.input_or_like);
        KDYNO_RETURN_IF_ERROR(ValidateInput(input));
        return batch->Add(job.position, input, job.tally);
      }));
  KDYNO_ASSIGN_OR_RETURN(const auto models, store.ReadDeviceModels(record.serial));
  batch->KeepDeviceModels(models);
  return batch;
}

}  // namespace

v1::Allowance NoLimits(const std::string&) {
  v1::Allowance allowance;
  allowance.set_share(1);
  allowance.set_max_queued(INT64_MAX);
  return allowance;
}

absl::StatusOr<std::unique_ptr<Queue>> Queue::Open(JobStore store, ArtifactStore& artifacts,
                                                   Options options) {
  KDYNO_ASSIGN_OR_RETURN(const int64_t epoch, store.NextEpoch());
  KDYNO_RETURN_IF_ERROR(store.RemoveInternalBatches());
  std::unique_ptr<Queue> queue(new Queue(std::move(store), artifacts, std::move(options), epoch));
  KDYNO_RETURN_IF_ERROR(queue->Resume());
  return queue;
}

Queue::Queue(JobStore store, ArtifactStore& artifacts, Options options, int64_t epoch)
    : options_(std::move(options)),
      artifacts_(artifacts),
      store_(std::move(store)),
      backlog_(store_, epoch,
               [this](const std::string& user) { return options_.allowance_of(user).share(); }),
      scheduler_(backlog_, artifacts_, options_.scheduler) {}

Queue::~Queue() { Stop(); }

absl::Status Queue::Resume() {
  const MutexLock lock(mutex_);
  KDYNO_ASSIGN_OR_RETURN(const std::vector<BatchRecord> records,
                         store_.ListUnfinishedBatches(std::numeric_limits<int>::max()));
  for (const BatchRecord& record : records) {
    absl::StatusOr<std::shared_ptr<Batch>> batch = LoadBatch(store_, record);
    if (!batch.ok()) return WithContext(batch.status(), "cannot resume batch " + record.id);
    scheduler_.Resume(*std::move(batch), options_.now());
  }
  return Settle();
}

absl::StatusOr<v1::RunResponse> Queue::Run(const v1::RunRequest& request, const Caller& caller) {
  KDYNO_ASSIGN_OR_RETURN(auto submission,
                         Admit(request, caller.user, artifacts_, options_.queue_timeout_s));
  return Submit(std::move(submission));
}

absl::StatusOr<v1::RunResponse> Queue::RunInternal(const v1::RunRequest& request,
                                                   const std::string& owner) {
  KDYNO_ASSIGN_OR_RETURN(auto submission,
                         Admit(request, owner, artifacts_, options_.queue_timeout_s));
  submission.record.internal = true;
  return Submit(std::move(submission));
}

absl::StatusOr<v1::CompareResponse> Queue::Compare(const v1::CompareRequest& request,
                                                   const Caller& caller) {
  KDYNO_ASSIGN_OR_RETURN(auto submission,
                         Admit(request, caller.user, artifacts_, options_.queue_timeout_s));
  KDYNO_ASSIGN_OR_RETURN(const v1::RunResponse run, Submit(std::move(submission)));
  KDYNO_RET_CHECK(run.futures_size() == 2);
  v1::CompareResponse response;
  response.set_batch_id(run.batch_id());
  *response.mutable_a() = run.futures(0);
  *response.mutable_b() = run.futures(1);
  return response;
}

absl::StatusOr<v1::RunResponse> Queue::Submit(Submission submission) {
  const MutexLock lock(mutex_);
  KDYNO_RETURN_IF_ERROR(CheckRunning());
  const std::string& owner = submission.record.owner;
  KDYNO_ASSIGN_OR_RETURN(std::optional<BatchRecord> record,
                         store_.FindRequest(owner, submission.record.request_id));
  if (!record) {
    if (!submission.record.internal) {
      KDYNO_RETURN_IF_ERROR(CheckQueued(owner, options_.allowance_of(owner),
                                        backlog_.UnfinishedOf(owner),
                                        std::ssize(submission.inputs)));
      KDYNO_RETURN_IF_ERROR(CheckDeviceTimeOf(owner));
    }
    KDYNO_ASSIGN_OR_RETURN(record, store_.AddBatch(submission.record, submission.inputs,
                                                   submission.unbuilt, submission.lanes));
    submission.batch->serial = record->serial;
    submission.batch->arrival = options_.now();
    for (const auto& [position, result] : submission.unbuilt)
      backlog_.totals().CountResult(result.status());
    scheduler_.Add(std::move(submission.batch));
    Settle().IgnoreError();
  } else if (record->request_digest != submission.record.request_digest) {
    return absl::AlreadyExistsError(absl::StrCat(
        "batch ", record->id, " has this request_id and other inputs: give each request its own"));
  }
  v1::RunResponse response;
  response.set_batch_id(record->id);
  KDYNO_ASSIGN_OR_RETURN(*response.mutable_futures(),
                         Describe(FuturesOf(*record), store_, backlog_));
  return response;
}

absl::StatusOr<FutureList> Queue::Poll(const Ids& ids, const Caller& caller) {
  const MutexLock lock(mutex_);
  KDYNO_RETURN_IF_ERROR(CheckRunning());
  KDYNO_ASSIGN_OR_RETURN(const std::vector<FutureRef> futures, FindFutures(ids, caller, store_));
  return Describe(futures, store_, backlog_);
}

absl::Status Queue::Cancel(const Ids& ids, const Caller& caller) {
  const MutexLock lock(mutex_);
  KDYNO_RETURN_IF_ERROR(CheckRunning());
  KDYNO_ASSIGN_OR_RETURN(const std::vector<FutureRef> futures, FindFutures(ids, caller, store_));
  std::vector<FutureKey> keys(futures.size());
  std::ranges::transform(futures, keys.begin(), &FutureRef::key);
  scheduler_.Cancel(keys);
  return Settle();
}

absl::StatusOr<v1::ListBatchesResponse> Queue::ListBatches(const v1::ListBatchesRequest& request,
                                                           const Caller& caller) {
  if (request.limit() < 0) return absl::InvalidArgumentError("limit is negative: give 1 or more");
  const int limit = request.limit() == 0 ? 20 : request.limit();
  const MutexLock lock(mutex_);
  KDYNO_RETURN_IF_ERROR(CheckRunning());
  KDYNO_ASSIGN_OR_RETURN(const std::vector<BatchRecord> records,
                         request.unfinished_only()
                             ? store_.ListUnfinishedBatches(limit, caller.scope())
                             : store_.ListBatches(limit, caller.scope()));
  v1::ListBatchesResponse response;
  for (const BatchRecord& record : records) *response.add_batches() = Describe(record, backlog_);
  return response;
}

absl::StatusOr<v1::ListWorkersResponse> Queue::ListWorkers(const v1::ListWorkersRequest& request) {
  std::optional<Demand> demand;
  if (request.has_placement()) {
    KDYNO_ASSIGN_OR_RETURN(demand, ResolvePlacement(request.placement()));
  }
  const MutexLock lock(mutex_);
  while (!stopped_ && scheduler_.Want(demand ? &*demand : nullptr)) workers_changed_.Wait(mutex_);
  KDYNO_RETURN_IF_ERROR(CheckRunning());
  v1::ListWorkersResponse response = scheduler_.ListWorkers(demand);
  if (demand && response.workers().empty()) {
    auto& [earlier, last] =
        vain_inquiries_.try_emplace(FamilyOf(demand->target), TimePoint::min(), TimePoint::min())
            .first->second;
    earlier = std::exchange(last, options_.now());
  }
  return response;
}

absl::StatusOr<std::pair<v1::Batch, int64_t>> Queue::GetBatch(std::string_view id,
                                                              const Caller& caller) {
  const MutexLock lock(mutex_);
  KDYNO_RETURN_IF_ERROR(CheckRunning());
  KDYNO_ASSIGN_OR_RETURN(const std::optional<BatchRecord> record, store_.FindBatch(id));
  if (!record || !caller.Sees(record->owner)) {
    return absl::NotFoundError(absl::StrCat("no batch has the id '", id.substr(0, 64), "'"));
  }
  return std::pair(Describe(*record, backlog_), record->serial);
}

absl::StatusOr<std::shared_ptr<Watch>> Queue::StartWatch(const Ids& ids, const Caller& caller) {
  const MutexLock lock(mutex_);
  KDYNO_RETURN_IF_ERROR(CheckRunning());
  KDYNO_ASSIGN_OR_RETURN(std::vector<FutureRef> futures, FindFutures(ids, caller, store_));
  std::ranges::sort(futures, {}, &FutureRef::key);
  futures.erase(std::ranges::unique(futures, {}, &FutureRef::key).begin(), futures.end());

  auto watch = std::make_shared<Watch>(futures.size());
  std::multimap<absl::Time, FutureRef> done;
  for (FutureRef& future : futures) {
    if (backlog_.IsUnfinished(future.key)) {
      watchers_.Add(std::move(future), watch);
      continue;
    }
    KDYNO_ASSIGN_OR_RETURN(const absl::Time end_time, store_.ReadEndTime(future.key));
    done.emplace(end_time, std::move(future));
  }
  for (auto& [end_time, future] : done) watch->Push(std::move(future));
  return watch;
}

absl::StatusOr<FutureList> Queue::Collect(Watch& watch) {
  const MutexLock lock(mutex_);
  KDYNO_RETURN_IF_ERROR(CheckRunning());
  FutureList futures;
  for (size_t bytes = 0; bytes < kWatchMessageBytes;) {
    const std::optional<FutureRef> done = watch.Pop();
    if (!done) break;
    KDYNO_ASSIGN_OR_RETURN(v1::RunnerFuture future, Describe(*done, store_, backlog_));
    bytes += future.ByteSizeLong();
    futures.Add(std::move(future));
  }
  return futures;
}

absl::Status Queue::Drain(std::string_view worker) {
  const MutexLock lock(mutex_);
  KDYNO_RETURN_IF_ERROR(CheckRunning());
  return scheduler_.Drain(worker);
}

absl::Status Queue::ResumeWorker(std::string_view worker) {
  const MutexLock lock(mutex_);
  KDYNO_RETURN_IF_ERROR(CheckRunning());
  KDYNO_RETURN_IF_ERROR(scheduler_.ResumeWorker(worker));
  Settle().IgnoreError();
  return absl::OkStatus();
}

absl::Status Queue::AddUsage(v1::User& user) {
  const MutexLock lock(mutex_);
  user.set_queued(backlog_.UnfinishedOf(user.name()));
  KDYNO_ASSIGN_OR_RETURN(const auto usage,
                         store_.ReadUsage(user.name(), absl::Now() - kQuotaPeriod));
  for (const auto& [hour, seconds] : usage)
    user.set_device_seconds(user.device_seconds() + seconds);
  return absl::OkStatus();
}

absl::Status Queue::CheckDailyQuota(const std::string& user) {
  const MutexLock lock(mutex_);
  return CheckDeviceTimeOf(user);
}

absl::Status Queue::CheckDeviceTimeOf(const std::string& user) {
  const v1::Allowance allowance = options_.allowance_of(user);
  if (allowance.daily_device_s() == 0) return absl::OkStatus();
  const absl::Time now = absl::Now();
  KDYNO_ASSIGN_OR_RETURN(const auto usage, store_.ReadUsage(user, now - kQuotaPeriod));
  return CheckDeviceTime(user, allowance, usage, now);
}

absl::Status Queue::WithStore(absl::FunctionRef<absl::Status(JobStore&)> use) {
  const MutexLock lock(mutex_);
  KDYNO_RETURN_IF_ERROR(CheckRunning());
  return use(store_);
}

absl::StatusOr<LinkId> Queue::Connect(WorkerLink& link) {
  const MutexLock lock(mutex_);
  KDYNO_RETURN_IF_ERROR(CheckRunning());
  tick_moved_.NotifyAll();
  return scheduler_.Connect(link, options_.now());
}

absl::Status Queue::Receive(LinkId id, const v1::WorkRequest& message) {
  ++arriving_;
  const MutexLock lock(mutex_);
  const bool is_last = --arriving_ == 0;
  KDYNO_RETURN_IF_ERROR(CheckRunning());
  absl::Status status = scheduler_.Receive(id, message, options_.now());
  if (message.has_hello()) workers_changed_.NotifyAll();
  unsettled_ += unsettled_ > 0 || !message.has_heartbeat();
  // The messages that came during one sync share the next.
  if (unsettled_ >= (is_last ? 1 : kMostMessagesPerCommit)) Settle().IgnoreError();
  return status;
}

void Queue::Disconnect(LinkId id, std::string_view cause) {
  const MutexLock lock(mutex_);
  if (stopped_) return;
  scheduler_.Disconnect(id, cause);
  Settle().IgnoreError();
}

absl::Status Queue::AwaitWorker() {
  const MutexLock lock(mutex_);
  while (!stopped_ && scheduler_.awaiting_worker()) workers_changed_.Wait(mutex_);
  return CheckRunning();
}

void Queue::StopExpectingWorker(std::string_view why, const std::string& kind) {
  const MutexLock lock(mutex_);
  if (stopped_) return;
  scheduler_.StopExpectingWorker(why, kind);
  workers_changed_.NotifyAll();
  Settle().IgnoreError();
}

void Queue::Tick() {
  const MutexLock lock(mutex_);
  if (stopped_) return;
  scheduler_.DisconnectSilent(options_.now());
  Settle().IgnoreError();
}

void Queue::KeepTime() {
  for (;; Tick()) {
    const MutexLock lock(mutex_);
    do {
      if (stopped_) return;
      asleep_until_ = NextTick();
    } while (options_.now() < asleep_until_ && tick_moved_.WaitUntil(mutex_, asleep_until_));
  }
}

TimePoint Queue::NextTick() const {
  return std::min(scheduler_.next_silence_check(),
                  retry_commit_at_.value_or(scheduler_.next_advance()));
}

Queue::Activity Queue::activity() const {
  const MutexLock lock(mutex_);
  Activity activity = {backlog_.empty(), scheduler_.AwaitedKinds(), results_};
  if (scheduler_.awaiting_worker()) activity.awaited.insert("");
  return activity;
}

Census Queue::TakeCensus() const {
  const MutexLock lock(mutex_);
  Census census = backlog_.TakeCensus();
  census.workers = scheduler_.ReportOnWorkers();
  census.store_is_failing = retry_commit_at_.has_value();
  for (const auto& [family, times] : vain_inquiries_) {
    int64_t& queued = census.families[family].queued;
    if (queued == 0 && options_.now() < After(times.first, kInquirySeconds)) queued = 1;
  }
  return census;
}

void Queue::Stop() {
  const MutexLock lock(mutex_);
  StopLocked();
}

bool Queue::StopIfIdle() {
  const MutexLock lock(mutex_);
  if (backlog_.empty()) StopLocked();
  return stopped_;
}

void Queue::StopLocked() {
  if (std::exchange(stopped_, true)) return;
  Commit().IgnoreError();
  scheduler_.CloseLinks();
  watchers_.AbandonAll();
  tick_moved_.NotifyAll();
  workers_changed_.NotifyAll();
}

absl::Status Queue::CheckRunning() const { return stopped_ ? ShuttingDown() : absl::OkStatus(); }

// Follows each event. Most callers ignore an error, since Commit() has logged it and will retry.
absl::Status Queue::Settle() {
  unsettled_ = 0;
  absl::Status status = Commit();
  if (status.ok()) {
    scheduler_.Advance(options_.now());
    status = Commit();
  }
  if (NextTick() < asleep_until_) tick_moved_.NotifyAll();
  return status;
}

absl::Status Queue::Commit() {
  const absl::StatusOr<std::vector<FutureKey>> done = backlog_.Commit();
  if (!done.ok()) {
    if (!retry_commit_at_)
      Log({LogLevel::kError, "store_failed", std::string(done.status().message())});
    retry_commit_at_ = After(options_.now(), kCommitRetrySeconds);
    return done.status();
  }
  if (retry_commit_at_)
    Log({LogLevel::kInfo, "store_recovered", "the data folder takes writes again"});
  retry_commit_at_.reset();
  results_ += std::ssize(*done);
  for (const FutureKey key : *done) watchers_.Notify(key);
  return absl::OkStatus();
}

}  // namespace kdyno
