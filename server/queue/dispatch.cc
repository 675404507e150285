#include "server/queue/dispatch.h"

#include <algorithm>
#include <iterator>
#include <tuple>

#include "absl/container/flat_hash_map.h"

namespace kdyno {
namespace {

constexpr int kFailuresThatMayPass = 2;

bool HasModel(const Worker& worker, const std::string& device_model) {
  return device_model.empty() || worker.offer.info.device_model() == device_model;
}

// The first rests let a trouble pass, such as a GPU that another program fills. After those, and
// with no sounder worker, a rest would only put off the news that the farm is broken. A device
// model on which nothing has been measured does not bind: the rest is what frees the lane from it.
bool IsResting(const Worker& worker, const Lane& lane) {
  if (!worker.rests_until) return false;
  return worker.failures <= kFailuresThatMayPass ||
         std::ranges::any_of(lane.workers, [&](const Worker* other) {
           return other->failures < worker.failures &&
                  (!lane.destination->measured || HasModel(*other, lane.destination->device_model));
         });
}

bool IsAvailable(const Worker& worker, const Lane& lane) {
  return !worker.paused && HasModel(worker, lane.destination->device_model) &&
         !IsResting(worker, lane);
}

int WeightOn(const Worker& worker, const Lane& lane) {
  return std::clamp(lane.destination->demand.threads, 1, worker.slots());
}

// An input that has lost a worker before waits for the soundest one. Otherwise a broken worker,
// which is always the first to be idle, would use up its attempts.
Worker* ChooseWorker(const Lane& lane, const Job& first) {
  const bool alone = first.tally.losses >= kLossesUntilAlone;
  const auto rank = [&](const Worker* worker) {
    return std::tuple(first.tally.losses > 0 ? worker->failures : 0,
                      worker->load + WeightOn(*worker, lane) > worker->slots(),
                      static_cast<double>(worker->load) / worker->slots(), worker->failures);
  };
  Worker* best = nullptr;
  for (Worker* worker : lane.workers) {
    if (!IsAvailable(*worker, lane) || (worker->reserved && !alone)) continue;
    if (best == nullptr || rank(worker) < rank(best)) best = worker;
  }
  return best;
}

std::vector<int> Front(const absl::btree_set<int>& positions, int count) {
  return {positions.begin(), std::next(positions.begin(), count)};
}

std::optional<Assignment> ChooseSuspect(const Batch& batch, const Lane& lane) {
  if (lane.suspects.empty()) return std::nullopt;
  Worker* const worker = ChooseWorker(lane, batch.jobs.at(*lane.suspects.begin()));
  if (worker == nullptr) return std::nullopt;
  if (worker->load > 0) {
    worker->reserved = true;
    return std::nullopt;
  }
  const int count = lane.traits.company == Company::kPair ? std::ssize(lane.suspects) : 1;
  return Assignment{.worker = worker,
                    .positions = Front(lane.suspects, count),
                    .weight = worker->slots() + 1,  // It leaves no room.
                    .alone = true};
}

int SizeFor(const Worker& chosen, const Lane& lane) {
  GroupingFacts facts = {.company = lane.traits.company,
                         .seconds_each = lane.measured_seconds > 0 ? lane.measured_seconds
                                                                   : lane.traits.guessed_seconds,
                         .total = lane.size,
                         .waiting = static_cast<int>(lane.waiting.size()),
                         .workers = 0,
                         .slots = 0};
  for (const Worker* worker : lane.workers) {
    if (!HasModel(*worker, chosen.offer.info.device_model())) continue;
    ++facts.workers;
    facts.slots += worker->slots() / WeightOn(*worker, lane);
  }
  return GroupSize(facts);
}

// Idle slots, less those that recalled groups are on their way to.
class IdleSlots {
 public:
  bool Claim(const Worker& holder, const Lane& lane) {
    for (const Worker* worker : lane.workers) {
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
  return std::ranges::any_of(lane.workers, [&](const Worker* worker) {
    return HasModel(*worker, lane.destination->device_model);
  });
}

std::optional<Assignment> ChooseGroup(const Batch& batch, const Lane& lane) {
  if (auto suspect = ChooseSuspect(batch, lane)) return suspect;
  if (lane.waiting.empty()) return std::nullopt;
  Worker* const worker = ChooseWorker(lane, batch.jobs.at(*lane.waiting.begin()));
  if (worker == nullptr || !HasRoom(*worker)) return std::nullopt;
  return Assignment{.worker = worker,
                    .positions = Front(lane.waiting, SizeFor(*worker, lane)),
                    .weight = WeightOn(*worker, lane)};
}

std::vector<Recall> ChooseRecalls(std::span<Worker* const> workers) {
  if (std::ranges::all_of(workers, [](const Worker* w) { return w->load >= w->slots(); }))
    return {};

  // A worker with no room has exactly one group too many, so it gives up at most one: its newest.
  std::vector<Recall> recalls;
  IdleSlots idle;
  for (const bool already_recalled : {true, false}) {
    for (Worker* worker : workers) {
      if (HasRoom(*worker)) continue;
      const auto& [group, lease] = *worker->leases.rbegin();
      if (lease.started || lease.alone || lease.recalled != already_recalled) continue;
      if (idle.Claim(*worker, *lease.lane) && !already_recalled) recalls.push_back({worker, group});
    }
  }
  return recalls;
}

}  // namespace kdyno
