#include "server/queue/grouping.h"

#include <algorithm>

namespace kdyno {
namespace {

// A group's visits must outlast a slow spell of the machine, which often takes half a second.
constexpr double kGroupSeconds = 1.25;
constexpr int kMaxSize = 64;
constexpr int kMinPeers = 8;
// A few candidates rank better when one slot visits them in turn than when each has a slot.
constexpr int kMinSharePerSlot = 8;
// A sweep longer than this begins with small groups, lest slow kernels hold a device for minutes.
constexpr int kLongSweep = 4 * kMaxSize;

int DivideUp(int64_t dividend, int divisor) {
  return static_cast<int>((dividend + divisor - 1) / divisor);
}

}  // namespace

Company CompanyOf(const RunnerInput& input) {
  if (input.timing().has_paired()) return Company::kPair;
  if (input.timing().together()) return Company::kAll;
  return input.check().has_peers() ? Company::kPeers : Company::kNone;
}

double GuessSeconds(const RunnerInput& input) {
  if (!input.timing().has_fixed()) return 16e-3;
  const v1::FixedTiming& fixed = input.timing().fixed();
  const int samples = std::max(fixed.repeat(), 1) * std::max(fixed.alloc_repeat(), 1);
  return std::max(fixed.min_repeat_ms() * 1e-3 * samples, 2e-3);
}

int GroupSize(const GroupingFacts& facts) {
  if (facts.company == Company::kPair || facts.company == Company::kAll) return facts.waiting;
  if (facts.is_guess && facts.waiting > kLongSweep) return kMinPeers;

  const double seconds_each = std::max(facts.seconds_each, kGroupSeconds / kMaxSize);
  const int by_time = std::max(static_cast<int>(kGroupSeconds / seconds_each), 1);
  // Workers with plenty to do gain nothing from a batch spread thin, unless it is slower than
  // known.
  const int64_t to_spread = std::max<int64_t>(facts.total, facts.is_guess ? 0 : facts.backlog);
  const int per_worker = DivideUp(to_spread, facts.workers);
  const int per_slot = std::max(DivideUp(to_spread, facts.slots), kMinSharePerSlot);

  int groups = DivideUp(facts.waiting, std::min({by_time, per_worker, per_slot}));
  if (facts.company == Company::kPeers) {
    groups = std::min(groups, std::max(facts.waiting / kMinPeers, 1));
  }
  return DivideUp(facts.waiting, groups);
}

}  // namespace kdyno
