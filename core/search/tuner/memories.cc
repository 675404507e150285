#include "core/search/tuner/memories.h"

#include <algorithm>
#include <map>
#include <utility>

namespace kdyno::search {
namespace {

constexpr size_t kWarmStarts = 4;
constexpr size_t kMostOthers = 16;
// Of the workload's own records: the fastest few, and the rest at random.
constexpr size_t kFastest = 16;
constexpr size_t kMostOwn = 512;

}  // namespace

Memories::Memories(Outset& outset, Random& random) {
  std::vector<Recalled> own = std::move(outset.own);
  std::ranges::stable_sort(own, std::greater(), [](const Recalled& record) {
    return record.seconds > 0 ? 1 / record.seconds : 0;
  });
  for (size_t i = 0; i < std::min(own.size(), kMostOwn); ++i) {
    if (i < kFastest) fastest_.push_back(own[i]);
    if (i >= kFastest) std::swap(own[i], own[i + random.Below(own.size() - i)]);
    untaught_.push_back(std::move(own[i]));
  }

  std::multimap<std::pair<double, double>, Recalled> others;
  for (Recalled& record : std::exchange(outset.others, {})) {
    const absl::StatusOr<Workload> other = ParseWorkload(record.spelling, record.definition);
    if (!other.ok() || record.seconds <= 0) continue;
    const double distance = Distance(outset.context.workload.computation, other->computation);
    others.emplace(std::pair(distance, record.seconds), std::move(record));
  }
  for (auto& [order, record] : others) {
    if (nearest_.size() == kMostOthers) break;
    nearest_.push_back(record.trace);
    untaught_.push_back(std::move(record));
  }
}

std::vector<Trace> Memories::WarmStarts(const Computation& computation) const {
  std::vector<Trace> starts;
  for (const Trace& trace : nearest_) {
    if (starts.size() == kWarmStarts) break;
    if (auto start = CarryOver(trace, computation)) starts.push_back(*std::move(start));
  }
  return starts;
}

bool Memories::Teach(CostModel& model, const Machine& machine) {
  if (untaught_.empty()) return false;
  const Recalled record = std::move(untaught_.front());
  untaught_.pop_front();
  const absl::StatusOr<Workload> workload = ParseWorkload(record.spelling, record.definition);
  if (!workload.ok()) return true;

  if (const auto candidate = Candidate::Of(record.trace, workload->computation, machine)) {
    model.Add(KeyOf(*workload), candidate->features, record.seconds);
  }
  return true;
}

}  // namespace kdyno::search
