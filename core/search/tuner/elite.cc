#include "core/search/tuner/elite.h"

#include "core/search/mutators/decisions.h"

namespace kdyno::search {
namespace {

constexpr size_t kMostMembers = 10;
// Mutators keep a trace's structure, so one that starts well must not crowd out the others.
constexpr int kMostOfOneStructure = 3;
// The machine's speed drifts, so a batch's leader may be better than its time says.
constexpr size_t kLeaders = 3;

}  // namespace

void Elite::Add(const Trace& trace, double seconds) {
  if (seconds <= 0) return;
  const std::string structure = StructureOf(trace);
  members_.insert(std::ranges::upper_bound(members_, seconds, {}, &Member::seconds),
                  {trace, structure, seconds});
  if (std::ranges::count(members_, structure, &Member::structure) > kMostOfOneStructure) {
    const auto slowest =
        std::ranges::find(members_.rbegin(), members_.rend(), structure, &Member::structure);
    members_.erase(slowest.base() - 1);
  }
  if (members_.size() > kMostMembers) members_.pop_back();
}

void Elite::AddBatch(const std::vector<Measured>& batch) {
  const Measured* leader = nullptr;
  for (const Measured& measured : batch) {
    Add(measured.candidate.trace, measured.seconds);
    if (measured.seconds > 0 && (!leader || measured.seconds < leader->seconds)) leader = &measured;
  }
  if (leader) leaders_.push_front(leader->candidate.trace);
  if (leaders_.size() > kLeaders) leaders_.pop_back();
}

const Trace& Elite::Choose(Random& random) const {
  if (!leaders_.empty() && random.Below(4) == 0) {
    return leaders_[EarlyPosition(leaders_.size(), random)];
  }
  return members_[EarlyPosition(members_.size(), random)].trace;
}

}  // namespace kdyno::search
