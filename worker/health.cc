#include "worker/health.h"

#include <algorithm>

#include "absl/strings/cord.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "core/runner/drained.h"

namespace kdyno {
namespace {

constexpr char kTurnedAway[] = "turned-away";

}  // namespace

absl::Status Health::CheckBefore(const std::string& part, Probe probe) {
  const std::string trouble = Trouble();
  absl::Status status = trouble.empty() ? CheckAfter(part, probe) : absl::UnavailableError(trouble);
  if (options_.pauses) status.SetPayload(kTurnedAway, absl::Cord());
  return status;
}

bool Health::TurnedAway(const absl::Status& error) {
  return error.GetPayload(kTurnedAway).has_value();
}

absl::Status Health::CheckAfter(const std::string& part, Probe probe) {
  const Clock::time_point deadline = options_.now() + options_.patience;
  while (true) {
    const absl::StatusOr<double> seconds = probe();
    if (absl::IsDataLoss(seconds.status())) {
      return Pause(absl::StrCat(part, " gave a wrong answer to its probe"),
                   Clock::time_point::max());
    }
    if (!seconds.ok() || !options_.pauses) return absl::OkStatus();
    const double slowdown = Slowdown(part, *seconds);
    if (slowdown <= options_.slowest) return absl::OkStatus();
    if (const Clock::time_point now = options_.now(); now >= deadline) {
      return Pause(
          absl::StrFormat("%s took %.1f times its usual time for its probe", part, slowdown),
          now + options_.rest);
    }
  }
}

double Health::Slowdown(const std::string& part, double seconds) {
  if (!(seconds > 0)) return 1;  // The clock is too coarse.
  const MutexLock lock(mutex_);
  double& known = known_seconds_.try_emplace(part, seconds).first->second;
  known = std::min(known, seconds);
  return seconds / known;
}

absl::Status Health::Pause(const std::string& trouble, Clock::time_point until) {
  const MutexLock lock(mutex_);
  if (options_.pauses && until > trouble_until_) {
    trouble_ = trouble;
    trouble_until_ = until;
  }
  return absl::UnavailableError(trouble);
}

void Health::Drain() {
  const MutexLock lock(mutex_);
  drained_ = true;
}

void Health::Resume() {
  const MutexLock lock(mutex_);
  drained_ = false;
  trouble_until_ = Clock::time_point::min();
  known_seconds_.clear();
}

std::string Health::Trouble() const {
  const MutexLock lock(mutex_);
  return options_.now() < trouble_until_ ? trouble_ : "";
}

std::string Health::Paused() const {
  std::string trouble = Trouble();
  const MutexLock lock(mutex_);
  return trouble.empty() && drained_ ? kDrained : trouble;
}

}  // namespace kdyno
