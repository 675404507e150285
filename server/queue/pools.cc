#include "server/queue/pools.h"

#include <bit>

namespace kdyno {
namespace {

void AddIfFit(Worker& worker, Pool& pool) {
  if (!CanTake(pool.demand, pool.tensor_bytes, worker.offer)) return;
  pool.workers.push_back(&worker);
  pool.members.insert(&worker);
}

}  // namespace

std::shared_ptr<const Pool> Pools::For(const Lane& lane, std::span<Worker* const> workers) {
  const std::pair key(lane.destination->key, lane.traits.tensor_bytes);
  if (std::shared_ptr<Pool> known = pools_[key].lock()) return known;
  // Each time that their number doubles, which makes it cheap.
  if (std::has_single_bit(pools_.size())) {
    std::erase_if(pools_, [](const auto& entry) { return entry.second.expired(); });
  }
  auto pool = std::make_shared<Pool>(
      Pool{.demand = lane.destination->demand, .tensor_bytes = lane.traits.tensor_bytes});
  for (Worker* worker : workers) AddIfFit(*worker, *pool);
  pools_[key] = pool;
  return pool;
}

void Pools::Add(Worker& worker) {
  for (const auto& [key, known] : pools_) {
    if (const std::shared_ptr<Pool> pool = known.lock()) AddIfFit(worker, *pool);
  }
}

void Pools::Remove(Worker& worker) {
  for (const auto& [key, known] : pools_) {
    const std::shared_ptr<Pool> pool = known.lock();
    if (pool && pool->members.erase(&worker) > 0) std::erase(pool->workers, &worker);
  }
}

}  // namespace kdyno
