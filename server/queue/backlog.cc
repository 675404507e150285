#include "server/queue/backlog.h"

#include <cmath>
#include <string>

#include "absl/strings/str_cat.h"
#include "core/base/status_macros.h"
#include "core/runner/result.h"

namespace kdyno {
namespace {

absl::Status CheckResult(const RunnerResult& result) {
  // Only the coordinator knows of these, and it did not cancel this input.
  if (result.status() <= v1::STATUS_UNSPECIFIED || result.status() == v1::STATUS_NO_WORKER ||
      result.status() == v1::STATUS_WORKER_LOST || result.status() == v1::STATUS_CANCELLED) {
    return absl::InvalidArgumentError(
        absl::StrCat("a result has the status ", StatusName(result.status())));
  }
  if (result.status() == v1::STATUS_OK &&
      !(std::isfinite(result.time_s()) && result.time_s() > 0)) {
    return absl::InvalidArgumentError(absl::StrCat("a result has the time ", result.time_s()));
  }
  if (!std::isfinite(result.device_seconds()) || result.device_seconds() < 0) {
    return absl::InvalidArgumentError(
        absl::StrCat("a result has the device time ", result.device_seconds()));
  }
  return absl::OkStatus();
}

absl::Status CheckResults(const Lease& lease, const v1::GroupFinished& finished) {
  if (finished.results_size() != std::ssize(lease.positions)) {
    return absl::InvalidArgumentError(absl::StrCat(
        "it sent ", finished.results_size(), " results for ", lease.positions.size(), " inputs"));
  }
  for (int i = 0; i < finished.results_size(); ++i) {
    if (!lease.batch->jobs.contains(lease.positions[i])) continue;
    KDYNO_RETURN_IF_ERROR(CheckResult(finished.results(i)));
  }
  return absl::OkStatus();
}

RunnerResult TakenOn(const Worker& worker, RunnerResult result) {
  result.set_worker(worker.name());
  result.set_target(worker.offer.info.target());
  result.set_device_model(worker.offer.info.device_model());
  if (result.status() != v1::STATUS_OK) {
    result.clear_time_s();
    result.clear_samples_s();
  }
  return result;
}

bool HasStarted(const Job& job) {
  return job.holder != nullptr && job.holder->leases.at(job.tally.group).started;
}

void FreeModelIfUnused(Destination& destination) {
  if (!destination.measured && destination.leases == 0) destination.device_model.clear();
}

}  // namespace

Backlog::Backlog(JobStore& store, int64_t epoch, Shares::ShareOf share_of)
    : store_(store), shares_(std::move(share_of)), last_group_(epoch << 36) {}

void Backlog::Add(std::shared_ptr<Batch> batch) {
  if (batch->jobs.empty()) return;
  Owner& owner = owners_[batch->owner];
  // Ahead of the batch that was served last, and of no other, so that newcomers starve nobody.
  batch->turn = owner.last_turn - 1;
  owner.turns.emplace(TurnOf(*batch), batch);
  for (const Lane* lane : batch->lanes) Count(*batch, *lane, {.queued = lane->size});
  for (const auto& [position, job] : batch->jobs) ++unfinished_by_pool_[job.lane->pool.get()];
  batches_[batch->serial] = std::move(batch);
}

void Backlog::Count(Batch& batch, const Lane& lane, Depth change) {
  batch.running += change.running;
  for (Depth* depth : {&owners_.at(batch.owner).depth, &families_[lane.destination->family]}) {
    depth->queued += change.queued;
    depth->running += change.running;
  }
}

void Backlog::TakeTurns(
    Room& room, absl::FunctionRef<bool(const std::shared_ptr<Batch>&, const Opening&)> lease) {
  // A batch that finds no opening will find none later in this round.
  std::map<std::string, Turn> passed;
  while (room.IsLeft()) {
    std::shared_ptr<Batch> chosen;
    Opening opening = {};
    Shares::Rank least;
    for (const auto& [name, owner] : owners_) {
      Turn& last = passed.try_emplace(name, INT64_MIN, 0, 0).first->second;
      for (auto next = owner.turns.upper_bound(last); next != owner.turns.end();
           last = next++->first) {
        const std::optional<Opening> found = FindOpening(*next->second, room);
        if (!found) continue;
        const Shares::Rank rank = shares_.RankOf(name, found->worker->offer.info.device_model());
        if (!chosen || rank < least)
          std::tie(chosen, opening, least) = std::tie(next->second, *found, rank);
        break;
      }
    }
    if (!chosen) return;
    // A later batch has reserved that worker since.
    if (opening.worker->reserved && !opening.alone) continue;
    if (!lease(chosen, opening)) {
      passed[chosen->owner] = TurnOf(*chosen);
      continue;
    }
    Owner& owner = owners_.at(chosen->owner);
    owner.turns.erase(TurnOf(*chosen));
    chosen->turn = ++owner.last_turn;
    owner.turns.emplace(TurnOf(*chosen), chosen);
  }
}

bool Backlog::GoesBefore(const Batch& batch, const Worker& worker, const Lease& lease) const {
  const Batch& other = *lease.batch;
  if (batch.owner == other.owner) return batch.priority > other.priority;
  // A user with other batches is in the rotation already.
  const std::string& model = worker.offer.info.device_model();
  return owners_.at(batch.owner).turns.size() == 1 &&
         shares_.RankOf(batch.owner, model) < shares_.RankOf(other.owner, model);
}

void Backlog::ForEachLane(absl::FunctionRef<void(Batch&, Lane&)> visit) {
  for (auto next = batches_.begin(); next != batches_.end();) {
    const std::shared_ptr<Batch> batch = next++->second;  // A copy, since the batch may end.
    for (Lane* lane : batch->lanes) visit(*batch, *lane);
  }
}

absl::StatusOr<v1::Group> Backlog::Grant(const std::shared_ptr<Batch>& batch,
                                         Assignment assignment) {
  Lane& lane = *assignment.opening.lane;
  v1::Group group;
  for (const int position : assignment.positions) {
    absl::StatusOr<RunnerInput> input = store_.ReadInput({batch->serial, position});
    if (absl::IsDataLoss(input.status())) {
      End({batch->serial, position},
          FailedResult(v1::STATUS_WORKER_LOST, input.status().message()));
    }
    if (!input.ok()) return input.status();
    input->set_owner(batch->owner);
    input->mutable_placement()->set_threads(lane.destination->demand.threads);
    // The other side of the comparison did not build, or was cancelled.
    if (input->timing().has_paired() && assignment.positions.size() == 1) {
      input->mutable_timing()->clear_paired();
    }
    *group.add_inputs() = *std::move(input);
  }
  group.set_id(++last_group_);

  Worker& worker = *assignment.opening.worker;
  for (const int position : assignment.positions) {
    batch->Dequeue(position);
    Job& job = batch->jobs.at(position);
    job.holder = &worker;
    job.tally.group = last_group_;
  }
  lane.destination->device_model = worker.offer.info.device_model();
  ++lane.destination->leases;
  worker.load += assignment.weight;
  const double charge_s = group.inputs_size() * lane.SecondsEach() * WeightOn(worker, lane);
  shares_.Charge(batch->owner, worker.offer.info.device_model(), charge_s);
  worker.leases.emplace(group.id(), Lease{.batch = batch,
                                          .lane = &lane,
                                          .positions = std::move(assignment.positions),
                                          .weight = assignment.weight,
                                          .charge_s = charge_s,
                                          .alone = assignment.opening.alone});
  return group;
}

void Backlog::Start(Worker& worker, uint64_t group) {
  Lease& lease = worker.leases.at(group);
  if (std::exchange(lease.started, true)) return;
  int started = 0;
  for (const int position : lease.positions) {
    const auto job = lease.batch->jobs.find(position);
    if (job == lease.batch->jobs.end()) continue;
    ++started;
    ++job->second.tally.attempts;
    changes_.tallies[{lease.batch->serial, position}] = job->second.tally;
  }
  if (started > 0) Count(*lease.batch, *lease.lane, {.queued = -started, .running = started});
}

// The lease that it returns has only the jobs that have not ended.
Lease Backlog::Release(Worker& worker, uint64_t group) {
  Lease lease = std::move(worker.leases.extract(group).mapped());
  worker.load -= lease.weight;
  --lease.lane->destination->leases;
  FreeModelIfUnused(*lease.lane->destination);
  std::erase_if(lease.positions,
                [&](int position) { return !lease.batch->jobs.contains(position); });
  for (const int position : lease.positions) lease.batch->jobs.at(position).holder = nullptr;
  if (const int64_t left = std::ssize(lease.positions); lease.started && left > 0) {
    Count(*lease.batch, *lease.lane, {.queued = left, .running = -left});
  }
  return lease;
}

absl::Status Backlog::Finish(Worker& worker, const v1::GroupFinished& finished) {
  const Lease& lease = worker.leases.at(finished.group_id());
  KDYNO_RETURN_IF_ERROR(CheckResults(lease, finished));
  Start(worker, finished.group_id());
  const int64_t serial = lease.batch->serial;
  int count = 0;
  double seconds = 0;
  for (int i = 0; i < finished.results_size(); ++i) {
    if (!lease.batch->jobs.contains(lease.positions[i])) continue;
    End({serial, lease.positions[i]}, TakenOn(worker, finished.results(i)));
    ++count;
    seconds += finished.results(i).device_seconds();
  }
  worker.finished += count;

  Lane& lane = *lease.lane;
  // Cancelled inputs count too, or cancelling would make a device's time free.
  double used_s = 0;
  for (const RunnerResult& result : finished.results()) {
    if (std::isfinite(result.device_seconds())) used_s += std::max(0.0, result.device_seconds());
  }
  used_s *= WeightOn(worker, lane);
  shares_.Correct(lease.batch->owner, worker.offer.info.device_model(), used_s - lease.charge_s);
  changes_.device_seconds[lease.batch->owner] += used_s;
  totals_.device_seconds[lane.destination->family] += used_s;
  if (seconds > 0) {
    // Old groups fade quickly, so that one timeout does not shrink the groups for long.
    const double mean = seconds / count;
    lane.measured_seconds = lane.measured_seconds > 0 ? (lane.measured_seconds + mean) / 2 : mean;
  }
  if (count > 0 && !std::exchange(lane.destination->measured, true)) {
    changes_.device_models[{serial, lane.destination->key}] = lane.destination->device_model;
  }
  Release(worker, finished.group_id());
  return absl::OkStatus();
}

void Backlog::Requeue(Worker& worker, uint64_t group) {
  const Lease lease = Release(worker, group);
  shares_.Correct(lease.batch->owner, worker.offer.info.device_model(), -lease.charge_s);
  for (const int position : lease.positions) lease.batch->Enqueue(position);
}

void Backlog::Lose(Worker& worker, uint64_t group, std::string_view cause) {
  Start(worker, group);
  const Lease lease = Release(worker, group);
  ++totals_.lost_groups;
  for (const int position : lease.positions) {
    const FutureKey key = {lease.batch->serial, position};
    Tally& tally = lease.batch->jobs.at(position).tally;
    ++tally.losses;
    changes_.tallies[key] = tally;
    must_commit_ = true;
    if (tally.losses < kMaxLosses) {
      lease.batch->Enqueue(position);
      ++totals_.requeued_inputs;
      continue;
    }
    const std::string message = absl::StrCat(
        "lost its worker ", kMaxLosses, " times, and ran alone for the last ",
        kMaxLosses - kLossesUntilAlone, "; see the log of the last, ", worker.name(), ": ", cause);
    End(key, TakenOn(worker, FailedResult(v1::STATUS_WORKER_LOST, message)));
  }
}

bool Backlog::EndUnless(
    Worker& worker, uint64_t group,
    absl::FunctionRef<absl::Status(const std::string&, const RunnerInput&)> check) {
  const Lease& lease = worker.leases.at(group);
  bool ended = false;
  for (const int position : lease.positions) {
    const FutureKey key = {lease.batch->serial, position};
    const absl::StatusOr<RunnerInput> input = store_.ReadInput(key);
    if (Find(key) == nullptr || !input.ok()) continue;
    if (const absl::Status status = check(lease.batch->owner, *input); !status.ok()) {
      End(key, FailedResult(v1::STATUS_WORKER_LOST, status.message()));
      ended = true;
    }
  }
  return ended;
}

void Backlog::End(FutureKey key, RunnerResult result) {
  Batch& batch = *batches_.at(key.batch);
  const Job& job = batch.jobs.at(key.position);
  totals_.CountResult(result.status());
  result.set_attempts(job.tally.attempts);
  result.clear_build();
  if (const auto input = store_.ReadInput(key); input.ok() && input->kernel().has_build()) {
    *result.mutable_build() = input->kernel().build();
  }
  changes_.results.emplace(key, std::move(result));
  must_commit_ = true;

  Count(batch, *job.lane, HasStarted(job) ? Depth{.running = -1} : Depth{.queued = -1});
  const Pool* const pool = job.lane->pool.get();
  if (--unfinished_by_pool_.at(pool) == 0) unfinished_by_pool_.erase(pool);
  batch.Dequeue(key.position);
  batch.jobs.erase(key.position);
  if (!batch.jobs.empty()) return;
  Owner& owner = owners_.at(batch.owner);
  owner.turns.erase(TurnOf(batch));
  if (owner.turns.empty()) owners_.erase(batch.owner);
  batches_.erase(key.batch);
}

int64_t Backlog::UnfinishedOf(const std::string& owner) const {
  const auto found = owners_.find(owner);
  return found == owners_.end() ? 0 : found->second.depth.queued + found->second.depth.running;
}

const Job* Backlog::Find(FutureKey key) const {
  const auto batch = batches_.find(key.batch);
  if (batch == batches_.end()) return nullptr;
  const auto job = batch->second->jobs.find(key.position);
  return job == batch->second->jobs.end() ? nullptr : &job->second;
}

bool Backlog::IsRunning(FutureKey key) const {
  const Job* const job = Find(key);
  return job == nullptr ? changes_.results.contains(key) : HasStarted(*job);
}

int Backlog::RunningIn(int64_t serial) const {
  const auto batch = batches_.find(serial);
  return (batch == batches_.end() ? 0 : batch->second->running) +
         std::distance(changes_.results.lower_bound({serial, 0}),
                       changes_.results.lower_bound({serial + 1, 0}));
}

Census Backlog::TakeCensus() const {
  Census census = {.families = families_, .totals = totals_};
  for (const std::string& family : AllFamilies()) census.families.try_emplace(family);
  for (const auto& [name, owner] : owners_) census.owners[name] = owner.depth;
  return census;
}

absl::StatusOr<std::vector<FutureKey>> Backlog::Commit() {
  std::vector<FutureKey> done;
  if (!must_commit_) return done;
  KDYNO_RETURN_IF_ERROR(store_.Commit(changes_));
  done.reserve(changes_.results.size());
  for (const auto& [key, result] : changes_.results) done.push_back(key);
  changes_ = {};
  must_commit_ = false;
  return done;
}

}  // namespace kdyno
