#ifndef KDYNO_SERVER_QUEUE_POOLS_H_
#define KDYNO_SERVER_QUEUE_POOLS_H_

#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "server/queue/batch.h"
#include "server/queue/worker.h"

namespace kdyno {

// The workers that meet a demand, whatever their device model.
struct Pool {
  Demand demand;
  int64_t tensor_bytes;
  std::vector<Worker*> workers;  // In the order in which they joined.
  absl::flat_hash_set<const Worker*> members;
};

// Lanes that ask for the same share a pool, so a thousand batches cost no more matching than one.
// A pool lasts as long as its lanes. Not thread-safe.
class Pools {
 public:
  std::shared_ptr<const Pool> For(const Lane& lane, std::span<Worker* const> workers);

  void Add(Worker& worker);
  void Remove(Worker& worker);

 private:
  std::map<std::pair<std::string, int64_t>, std::weak_ptr<Pool>> pools_;
};

}  // namespace kdyno

#endif  // KDYNO_SERVER_QUEUE_POOLS_H_
