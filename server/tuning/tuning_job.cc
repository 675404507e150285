#include "server/tuning/tuning_job.h"

#include <chrono>
#include <optional>
#include <utility>

#include "absl/strings/str_cat.h"
#include "core/base/api_limits.h"
#include "core/base/logging.h"
#include "core/base/pause.h"
#include "core/base/status_macros.h"
#include "core/base/text.h"
#include "server/queue/queue_runner.h"
#include "server/tuning/client_code.h"
#include "server/tuning/records.h"
#include "server/tuning/spec.h"

namespace kdyno {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::chrono::milliseconds kLookPeriod(50);
constexpr std::chrono::seconds kDiskRetryPeriod(1);

void LogOf(const v1::Tuning& job, LogLevel level, std::string_view event, std::string_view what) {
  const std::string whose = job.owner().empty() ? "" : " of " + job.owner();
  Log({level,
       event,
       absl::StrCat("tuning job ", job.id(), whose, " ", what),
       {{"job", job.id()}, {"user", job.owner()}}});
}

// Hands a batch on once its objects are stored.
class StoringRunner final : public Runner {
 public:
  StoringRunner(PoolBuilder& builder, std::unique_ptr<Runner> runner)
      : builder_(builder), runner_(std::move(runner)) {}

  absl::StatusOr<RunnerFutures> Run(std::span<const RunnerInput> inputs) override {
    KDYNO_RETURN_IF_ERROR(builder_.StoreObjects());
    return runner_->Run(inputs);
  }

 private:
  PoolBuilder& builder_;
  const std::unique_ptr<Runner> runner_;
};

}  // namespace

TuningJob::TuningJob(const TuningContext& context, StoredTuning stored)
    : context_(context),
      owner_(stored.tuning.owner()),
      board_(stored.tuning),
      done_(IsDone(stored.tuning)),
      stored_(std::move(stored)) {}

void TuningJob::Start() {
  LogOf(stored_.tuning, LogLevel::kInfo, "tuning_started", "started");
  thread_ = std::jthread(std::bind_front(&TuningJob::Main, this));
}

void TuningJob::Suspend() {
  thread_.request_stop();
  Interrupt(ShuttingDown());
  thread_ = {};
  board_.Close();
}

// A job that cannot write waits, and then goes on from its last commit, as after a restart.
void TuningJob::Main(const std::stop_token& suspended) {
  absl::Status outcome = Search();
  while (true) {
    const absl::Status interruption = Interruption();
    if (!outcome.ok() && !interruption.ok()) outcome = interruption;
    if (outcome == ShuttingDown()) return;
    const absl::Status obstacle = absl::IsResourceExhausted(outcome) ? outcome : Conclude(outcome);
    if (obstacle.ok()) return;
    if (!stalled_) {
      LogOf(stored_.tuning, LogLevel::kError, "tuning_stalled",
            absl::StrCat("waits: ", obstacle.message()));
    }
    stalled_ = parked_ = true;
    ShowWaiting(obstacle.message());
    if (!Pause(kDiskRetryPeriod, suspended).ok()) return;
    if (!outcome.ok() && Interruption().ok()) outcome = Search();
  }
}

absl::Status TuningJob::Search() {
  if (stalled_) KDYNO_RETURN_IF_ERROR(Save(stored_));
  stalled_ = false;
  KDYNO_ASSIGN_OR_RETURN(tensor_bytes_, LargestTensorBytes(stored_.tuning.spec()));
  KDYNO_RETURN_IF_ERROR(AwaitRunner());
  if (!stored_.tuning.spec().ignore_records()) {
    KDYNO_ASSIGN_OR_RETURN(recalled_through_, context_.store.LastRecord());
  }

  TuneJob job = {.spec = stored_.tuning.spec(), .progress = stored_.tuning.progress()};
  // The job does its own waiting for workers.
  job.spec.mutable_limits()->set_queue_timeout_s(kMaxSeconds);
  KDYNO_ASSIGN_OR_RETURN(job.mutators, MutatorsOf(job.spec, board_, interrupted_.get_token()));
  PoolBuilder builder(context_.compilers, context_.artifacts, job.spec, owner_);
  std::unique_ptr<Runner> measuring = std::make_unique<QueueRunner>(context_.queue, owner_);
  if (!job.spec.client_runner().empty()) {
    measuring = std::make_unique<ClientRunner>(job.spec, board_,
                                               std::bind_front(&PoolBuilder::Describe, &builder));
  }
  StoringRunner runner(builder, std::move(measuring));
  return context_.tune(job, builder, runner, *this, interrupted_.get_token());
}

// A job that has never had a worker gives up in the end, since its target is most likely a mistake.
absl::Status TuningJob::AwaitRunner() {
  const v1::Limits limits = stored_.tuning.spec().limits();
  const TimePoint give_up_at =
      After(Clock::now(),
            limits.has_queue_timeout_s() ? limits.queue_timeout_s() : context_.queue_timeout_s);
  const bool on_client = !stored_.tuning.spec().client_runner().empty();
  while (true) {
    KDYNO_ASSIGN_OR_RETURN(const auto supply, Look());
    const WorkerPool& pool = supply.pool;
    parked_ = pool.slots == 0 && !supply.expected && (stored_.pinned || on_client);
    if (pool.slots > 0) {
      ShowWaiting("");
      if (stored_.pinned) return absl::OkStatus();
      StoredTuning pinned = stored_;
      pinned.pinned = true;
      *pinned.tuning.mutable_spec()->mutable_placement() = pool.pinned;
      return Save(std::move(pinned));
    }
    if (!parked_ && !supply.expected && Clock::now() >= give_up_at) {
      return absl::FailedPreconditionError(pool.mismatch);
    }
    ShowWaiting(pool.mismatch);
    KDYNO_RETURN_IF_ERROR(Pause(kLookPeriod, interrupted_.get_token()));
  }
}

absl::StatusOr<TuningJob::Supply> TuningJob::Look() {
  const v1::TuneSpec& spec = stored_.tuning.spec();
  Supply supply;
  if (!spec.client_runner().empty()) {
    if (!board_.HasAnswerer()) {
      supply.pool.mismatch = absl::StrCat("no client with the runner ", spec.client_runner(),
                                          " is attached: attach one, or cancel the job");
      return supply;
    }
    supply.pool.slots = 1;
    if (stored_.pinned) return supply;
    KDYNO_ASSIGN_OR_RETURN(supply.pool.pinned, PinToClient(spec.placement(), spec.client_runner()));
    return supply;
  }

  if (const absl::Status quota = context_.queue->CheckDailyQuota(owner_);
      stored_.pinned && !quota.ok()) {
    supply.pool.mismatch = quota.message();
    return supply;
  }
  const auto is_expected = [&] { return !context_.queue->activity().awaited.empty(); };
  // Asked on both sides, since the worker may join or leave in between.
  supply.expected = is_expected();
  absl::StatusOr<WorkerPool> pool = FindPool(*context_.queue, spec.placement(), tensor_bytes_);
  if (pool.status() == ShuttingDown()) Interrupt(pool.status());
  KDYNO_ASSIGN_OR_RETURN(supply.pool, std::move(pool));
  supply.expected = supply.expected || is_expected();
  if (supply.expected) supply.pool.mismatch = "this machine's worker is starting";
  return supply;
}

int TuningJob::Slots() {
  const bool on_client = !stored_.tuning.spec().client_runner().empty();
  if (!on_client && Clock::now() < slots_expire_) return slots_;
  slots_expire_ = Clock::now() + kLookPeriod;
  const absl::StatusOr<Supply> supply = Look();
  if (!supply.ok()) {
    Interrupt(supply.status());
    return 0;
  }
  slots_ = supply->pool.slots;
  parked_ = slots_ == 0 && on_client;
  if (slots_ == 0 && !on_client && context_.embedded && !supply->expected) {
    Interrupt(absl::FailedPreconditionError(supply->pool.mismatch));
  } else {
    ShowWaiting(slots_ == 0 ? supply->pool.mismatch : "");
  }
  return slots_;
}

absl::StatusOr<std::vector<v1::Record>> TuningJob::Recall(const v1::Workload& workload) {
  return RecallRecords(context_.store, stored_.tuning, workload);
}

absl::Status TuningJob::Commit(std::span<const v1::Record> records,
                               const v1::TuneProgress& progress) {
  StoredTuning changed = stored_;
  *changed.tuning.mutable_progress() = progress;
  return Save(std::move(changed), records);
}

absl::Status TuningJob::Conclude(const absl::Status& outcome) {
  StoredTuning ended = stored_;
  const bool cancelled = absl::IsCancelled(outcome) && outcome == Interruption();
  ended.tuning.set_state(outcome.ok() ? v1::TUNING_STATE_FINISHED
                         : cancelled  ? v1::TUNING_STATE_CANCELLED
                                      : v1::TUNING_STATE_FAILED);
  ended.tuning.set_message(ToValidUtf8(outcome.message()));
  ended.tuning.mutable_progress()->set_in_finals(false);
  KDYNO_RETURN_IF_ERROR(Save(std::move(ended)));
  done_ = true;
  if (outcome.ok()) {
    LogOf(stored_.tuning, LogLevel::kInfo, "tuning_finished", "finished");
  } else if (cancelled) {
    LogOf(stored_.tuning, LogLevel::kInfo, "tuning_cancelled", "was cancelled");
  } else {
    LogOf(stored_.tuning, LogLevel::kWarning, "tuning_failed",
          absl::StrCat("failed: ", outcome.message()));
  }
  return absl::OkStatus();
}

absl::Status TuningJob::Save(StoredTuning changed, std::span<const v1::Record> records) {
  const absl::Status saved = context_.store.Save(changed, records, recalled_through_);
  // A quota shows as an error of I/O, and passes as a full disk does.
  KDYNO_RETURN_IF_ERROR(absl::IsInternal(saved) ? absl::ResourceExhaustedError(saved.message())
                                                : saved);
  stored_ = std::move(changed);
  board_.Show(stored_.tuning);
  return absl::OkStatus();
}

void TuningJob::ShowWaiting(std::string_view reason) {
  v1::Tuning& tuning = stored_.tuning;
  if (tuning.message() == reason) return;
  tuning.set_state(reason.empty() ? v1::TUNING_STATE_RUNNING : v1::TUNING_STATE_WAITING);
  tuning.set_message(ToValidUtf8(reason));
  board_.Show(tuning);
}

void TuningJob::Interrupt(absl::Status outcome) {
  {
    const MutexLock lock(mutex_);
    outcome_.Update(std::move(outcome));
  }
  interrupted_.request_stop();
}

absl::Status TuningJob::Interruption() {
  const MutexLock lock(mutex_);
  return outcome_;
}

}  // namespace kdyno
