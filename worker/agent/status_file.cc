#include "worker/agent/status_file.h"

#include <algorithm>
#include <string_view>
#include <system_error>

#include "absl/strings/str_cat.h"
#include "core/base/file.h"

namespace kdyno {
namespace {

namespace fs = std::filesystem;

std::string_view LineFor(AgentState state) {
  switch (state) {
    case AgentState::kConnecting:
      return "connecting\n";
    case AgentState::kDraining:
      return "draining\n";
    case AgentState::kPaused:
      return "paused\n";
    case AgentState::kReady:
      return "ready\n";
  }
}

}  // namespace

StatusFile::~StatusFile() {
  if (std::error_code ignored; fs::is_regular_file(path_, ignored)) fs::remove(path_, ignored);
}

absl::Status StatusFile::Reset() {
  // Writing would replace it, even if it is /dev/null.
  if (std::error_code ignored; fs::exists(path_, ignored) && !fs::is_regular_file(path_, ignored)) {
    return absl::InvalidArgumentError(absl::StrCat(path_.native(), " is not a plain file"));
  }
  const MutexLock lock(mutex_);
  return Write(AgentState::kConnecting);
}

std::function<void(AgentState)> StatusFile::AddAgent() {
  const MutexLock lock(mutex_);
  agents_.emplace_back();
  return std::bind_front(&StatusFile::Pulse, this, agents_.size() - 1);
}

void StatusFile::Pulse(size_t index, AgentState state) {
  const MutexLock lock(mutex_);
  agents_[index] = {.state = state, .has_pulsed = true};
  const AgentState least = std::ranges::min(agents_, {}, &Agent::state).state;
  if (least == written_ && !std::ranges::all_of(agents_, &Agent::has_pulsed)) return;
  for (Agent& agent : agents_) agent.has_pulsed = false;
  // After a failure the file grows old, which tells the probe.
  Write(least).IgnoreError();
}

absl::Status StatusFile::Write(AgentState state) {
  written_ = state;
  return path_.empty() ? absl::OkStatus() : WriteFile(path_, LineFor(state));
}

}  // namespace kdyno
