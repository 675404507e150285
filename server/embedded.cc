#include "server/embedded.h"

#include <unistd.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "absl/strings/str_cat.h"
#include "core/base/logging.h"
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
  StartWorker("", now);
}

bool Embedded::Tend(TimePoint now) {
  const Queue::Activity activity = queue_.activity();
  if (std::exchange(results_, activity.results) != activity.results) {
    last_busy_ = now;
    for (auto& [kind, worker] : workers_) worker.deaths = 0;
  }
  for (const std::string& kind : activity.awaited) {
    if (!workers_.contains(kind)) StartWorker(kind, now);
  }
  for (const auto& [kind, worker] : workers_) {
    if (worker.process != nullptr) TendWorker(kind, activity, now);
  }

  return !attachments_.CloseIf([&](std::optional<TimePoint> last_left) {
    const TimePoint unwanted_at =
        last_left ? After(*last_left, kLingerSeconds) : After(start_, kFirstClientSeconds);
    return activity.idle && now >= std::max(unwanted_at, After(last_busy_, kLingerSeconds)) &&
           queue_.StopIfIdle();
  });
}

void Embedded::TendWorker(const std::string& kind, const Queue::Activity& activity, TimePoint now) {
  OwnWorker& worker = workers_[kind];
  worker.join_by =
      activity.awaited.contains(kind) ? std::min(worker.join_by, After(now, kJoinSeconds)) : kNever;
  if (const std::optional<ChildProcess::Exit> exit = worker.process->Poll()) {
    if (exit->failed || ++worker.deaths >= kMaxDeaths) return GiveUp(kind, exit->description);
    Log({LogLevel::kWarning, "worker_restarted",
         "restarting the embedded worker, which " + exit->description});
    StartWorker(kind, now);
  } else if (now >= worker.join_by) {
    GiveUp(kind, absl::StrCat("did not connect for ", FormatSeconds(kJoinSeconds)));
  }
}

void Embedded::StartWorker(const std::string& kind, TimePoint now) {
  const SpawnOptions options = {.output_fd = STDERR_FILENO, .lifetime = Lifetime::kEndsWithThread};
  OwnWorker& worker = workers_[kind];
  absl::StatusOr<std::vector<std::string>> command = worker_command_;
  if (command.ok() && !kind.empty()) command->insert(command->end(), {"--device", kind});
  auto process = command.ok() ? ChildProcess::Start(*command, options) : command.status();
  if (!process.ok())
    return GiveUp(kind, absl::StrCat("cannot start: ", process.status().message()));
  worker.process = *std::move(process);
  worker.join_by = After(now, kJoinSeconds);
}

void Embedded::GiveUp(const std::string& kind, std::string_view why) {
  const std::string message =
      absl::StrCat("this machine's ", kind, kind.empty() ? "" : " ", "worker ", why);
  Log({LogLevel::kError, "worker_given_up", message});
  queue_.StopExpectingWorker(message, kind);
  workers_[kind].process = nullptr;
}

}  // namespace kdyno
