#include "server/embedded.h"

#include <unistd.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "absl/log/log.h"
#include "absl/strings/str_cat.h"
#include "core/base/text.h"

namespace kdyno {
namespace {

constexpr double kFirstClientSeconds = 5;
// Long enough for the next command of a script to join.
constexpr double kLingerSeconds = 0.3;
constexpr double kJoinSeconds = 30;
// An input that kills workers has its result well before this.
constexpr int kMaxDeaths = 2 * kMaxLosses;

}  // namespace

Embedded::Embedded(Queue& queue, Attachments& attachments,
                   absl::StatusOr<std::vector<std::string>> worker_command, TimePoint now)
    : queue_(queue),
      attachments_(attachments),
      worker_command_(std::move(worker_command)),
      start_(now),
      last_busy_(now) {
  StartWorker(now);
}

bool Embedded::Tend(TimePoint now) {
  const Queue::Activity activity = queue_.activity();
  if (std::exchange(results_, activity.results) != activity.results) {
    last_busy_ = now;
    deaths_ = 0;
  }
  if (worker_ != nullptr) TendWorker(activity, now);

  return !attachments_.CloseIf([&](std::optional<TimePoint> last_left) {
    const TimePoint unwanted_at =
        last_left ? After(*last_left, kLingerSeconds) : After(start_, kFirstClientSeconds);
    return activity.idle && now >= std::max(unwanted_at, After(last_busy_, kLingerSeconds)) &&
           queue_.StopIfIdle();
  });
}

void Embedded::TendWorker(const Queue::Activity& activity, TimePoint now) {
  join_by_ = activity.awaiting_worker ? std::min(join_by_, After(now, kJoinSeconds)) : kNever;
  if (const std::optional<ChildProcess::Exit> exit = worker_->Poll()) {
    if (exit->failed || ++deaths_ >= kMaxDeaths) return GiveUp(exit->description);
    LOG(WARNING) << "restarting the embedded worker, which " << exit->description;
    StartWorker(now);
  } else if (now >= join_by_) {
    GiveUp(absl::StrCat("did not connect for ", FormatSeconds(kJoinSeconds)));
  }
}

void Embedded::StartWorker(TimePoint now) {
  const SpawnOptions options = {.output_fd = STDERR_FILENO, .lifetime = Lifetime::kEndsWithThread};
  auto worker = worker_command_.ok() ? ChildProcess::Start(*worker_command_, options)
                                     : worker_command_.status();
  if (!worker.ok()) return GiveUp(absl::StrCat("cannot start: ", worker.status().message()));
  worker_ = *std::move(worker);
  join_by_ = After(now, kJoinSeconds);
}

void Embedded::GiveUp(std::string_view why) {
  const std::string message = absl::StrCat("this machine's worker ", why);
  LOG(ERROR) << message;
  queue_.StopExpectingWorker(message);
  worker_ = nullptr;
}

}  // namespace kdyno
