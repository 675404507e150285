#include "server/queue/dispatch.h"

#include <algorithm>
#include <iterator>
#include <tuple>

#include "absl/container/flat_hash_map.h"

namespace kdyno {
namespace {

constexpr int kFailuresThatMayPass = 2;

// A worker takes groups until one of them has to wait for a slot, so it can always fetch ahead.
bool HasRoom(const Worker& worker) { return worker.load <= worker.slots(); }

bool HasModel(const Worker& worker, const std::string& device_model) {
  return device_model.empty() || worker.offer.info.device_model() == device_model;
}

// The first rests let a trouble pass, such as a GPU that another program fills. After those, and
// with no sounder worker, a rest would only put off the news that the farm is broken. A device
// model on which nothing has been measured does not bind: the rest is what frees the lane from it.
bool IsResting(const Worker& worker, const Lane& lane) {
  if (!worker.rests_until) return false;
  return worker.failures <= kFailuresThatMayPass ||
         std::ranges::any_of(lane.pool->workers, [&](const Worker* other) {
           return other->failures < worker.failures && other->paused.empty() &&
                  (!lane.destination->measured || HasModel(*other, lane.destination->device_model));
         });
}

bool IsAvailable(const Worker& worker, const Lane& lane) {
  return !worker.leaving && worker.paused.empty() &&
         HasModel(worker, lane.destination->device_model) && !IsResting(worker, lane);
}

// An input that has lost a worker before waits for the soundest one. Otherwise a broken worker,
// which is always the first to be idle, would use up its attempts.
Worker* ChooseWorker(const Lane& lane, const Job& first, Room& room) {
  const bool alone = first.tally.losses >= kLossesUntilAlone;
  const auto rank = [&](const Worker* worker) {
    return std::tuple(first.tally.losses > 0 ? worker->failures : 0,
                      worker->load + WeightOn(*worker, lane) > worker->slots(),
                      static_cast<double>(worker->load) / worker->slots(), worker->failures);
  };
  Worker* best = nullptr;
  for (Worker* worker : first.tally.losses > 0 ? lane.pool->workers : room.In(*lane.pool)) {
    if (!IsAvailable(*worker, lane) || (worker->reserved && !alone)) continue;
    if (best == nullptr || rank(worker) < rank(best)) best = worker;
  }
  return best;
}

std::vector<int> Front(const absl::btree_set<int>& positions, int count) {
  return {positions.begin(), std::next(positions.begin(), count)};
}

Worker* WorkerForSuspect(const Batch& batch, const Lane& lane, Room& room) {
  if (lane.suspects.empty()) return nullptr;
  Worker* const worker = ChooseWorker(lane, batch.jobs.at(*lane.suspects.begin()), room);
  if (worker == nullptr || worker->load == 0) return worker;
  worker->reserved = true;
  return nullptr;
}

int SizeFor(const Worker& chosen, const Lane& lane, int64_t backlog) {
  GroupingFacts facts = {.company = lane.traits.company,
                         .seconds_each = lane.SecondsEach(),
                         .is_guess = lane.measured_seconds == 0,
                         .total = lane.size,
                         .waiting = static_cast<int>(lane.waiting.size()),
                         .workers = 0,
                         .slots = 0,
                         .backlog = backlog};
  for (const Worker* worker : lane.pool->workers) {
    if (!worker->paused.empty() || !HasModel(*worker, chosen.offer.info.device_model())) continue;
    ++facts.workers;
    facts.slots += worker->slots() / WeightOn(*worker, lane);
  }
  return GroupSize(facts);
}

// The newest lease that has not started, if the worker has one too many and may give that up.
const std::pair<const uint64_t, Lease>* WaitingOn(const Worker& worker) {
  if (HasRoom(worker)) return nullptr;
  const auto waiting = std::find_if(worker.leases.rbegin(), worker.leases.rend(),
                                    [](const auto& entry) { return !entry.second.started; });
  return waiting == worker.leases.rend() || waiting->second.alone ? nullptr : &*waiting;
}

// Idle slots, less those that recalled groups are on their way to.
class IdleSlots {
 public:
  bool Claim(const Worker& holder, const Lane& lane, Room& room) {
    for (const Worker* worker : room.In(*lane.pool)) {
      if (worker == &holder || !IsAvailable(*worker, lane) || worker->reserved) continue;
      if (worker->failures > holder.failures) continue;
      const int weight = WeightOn(*worker, lane);
      if (worker->load + claimed_[worker] + weight > worker->slots()) continue;
      claimed_[worker] += weight;
      return true;
    }
    return false;
  }

 private:
  absl::flat_hash_map<const Worker*, int> claimed_;
};

}  // namespace

bool HasTaker(const Lane& lane) {
  return std::ranges::any_of(lane.pool->workers, [&](const Worker* worker) {
    return HasModel(*worker, lane.destination->device_model);
  });
}

Room::Room(std::span<Worker* const> workers) {
  for (Worker* worker : workers) {
    worker->reserved = false;
    if (HasRoom(*worker) && worker->paused.empty()) workers_.push_back(worker);
  }
}

bool Room::IsLeft() const {
  return std::ranges::any_of(workers_, [](const Worker* worker) { return HasRoom(*worker); });
}

std::span<Worker* const> Room::In(const Pool& pool) {
  const auto [entry, is_new] = by_pool_.try_emplace(&pool);
  if (is_new) {
    std::ranges::copy_if(workers_, std::back_inserter(entry->second),
                         [&](const Worker* worker) { return pool.members.contains(worker); });
  }
  return entry->second;
}

std::optional<Opening> FindOpening(const Batch& batch, Room& room) {
  for (Lane* lane : batch.lanes) {
    if (Worker* worker = WorkerForSuspect(batch, *lane, room)) return Opening{lane, worker, true};
    if (lane->waiting.empty()) continue;
    Worker* const worker = ChooseWorker(*lane, batch.jobs.at(*lane->waiting.begin()), room);
    if (worker != nullptr && HasRoom(*worker)) return Opening{lane, worker};
  }
  return std::nullopt;
}

Assignment Assign(const Opening& opening, int64_t backlog) {
  const auto [lane, worker, alone] = opening;
  if (!alone) {
    const int size = SizeFor(*worker, *lane, backlog);
    return {opening, Front(lane->waiting, size), WeightOn(*worker, *lane)};
  }
  const int count = lane->traits.company == Company::kPair ? std::ssize(lane->suspects) : 1;
  return {opening, Front(lane->suspects, count), worker->slots() + 1};  // It leaves no room.
}

std::vector<Recall> ChooseRecalls(std::span<Worker* const> workers, Room& room) {
  if (!room.IsLeft()) return {};

  // A worker with no room has exactly one group too many, so it gives up at most one.
  std::vector<Recall> recalls;
  IdleSlots idle;
  for (const bool already_recalled : {true, false}) {
    for (Worker* worker : workers) {
      const auto* const waiting = WaitingOn(*worker);
      if (waiting == nullptr || waiting->second.recalled != already_recalled) continue;
      if (idle.Claim(*worker, *waiting->second.lane, room) && !already_recalled)
        recalls.push_back({worker, waiting->first});
    }
  }
  return recalls;
}

std::optional<Recall> ChooseToPass(const Batch& batch,
                                   absl::FunctionRef<bool(const Worker&, const Lease&)> gives_way) {
  const Lane& lane = *batch.lanes.front();
  // The worker that has run its group for longest is likely to be free first.
  std::optional<Recall> best;
  for (Worker* worker : lane.pool->workers) {
    const auto* const waiting = WaitingOn(*worker);
    if (waiting == nullptr || !IsAvailable(*worker, lane)) continue;
    const auto& [group, lease] = *waiting;
    if (lease.recalled || !gives_way(*worker, lease)) continue;
    if (!best || group < best->group) best = {worker, group};
  }
  return best;
}

}  // namespace kdyno
