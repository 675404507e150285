#include "worker/sandbox/sandbox.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <utility>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "core/base/status_macros.h"
#include "core/base/text.h"
#include "core/runner/input.h"
#include "core/runner/result.h"
#include "worker/sandbox/diagnosis.h"

namespace kdyno {
namespace {

using Clock = std::chrono::steady_clock;

// Each look at a running sandbox takes its core for some microseconds.
constexpr std::chrono::milliseconds kWatchInterval(20);
constexpr size_t kMaxOutputBytes = 4096;
constexpr int kMaxThreads = 1024;
// Confining itself is the sandbox's own work, which the kernel's limit does not bound.
constexpr double kSetUpSeconds = 60;

// The number after `name` in a /proc/PID/status, or 0.
int64_t StatusField(std::string_view status, std::string_view name) {
  const size_t field = status.find(name);
  if (field == std::string_view::npos) return 0;
  const std::string_view rest = status.substr(field + name.size());
  int64_t value;
  return absl::SimpleAtoi(rest.substr(0, rest.find_first_of("k\n")), &value) ? value : 0;
}

absl::Status TimedOut(std::string_view activity, double timeout_seconds) {
  return CandidateFailure(v1::STATUS_TIMEOUT,
                          absl::StrCat(activity, " took over ", FormatSeconds(timeout_seconds),
                                       ": look for an endless loop, or raise --timeout"));
}

}  // namespace

absl::Status Cancelled() { return CandidateFailure(v1::STATUS_CANCELLED, "cancelled"); }

Sandbox::Terms Sandbox::Terms::For(const RunnerInput& input, std::function<bool()> cancelled,
                                   std::string& output) {
  return {.tensors = TensorsOf(input),
          .timeout_seconds = TimeoutSeconds(input.limits()),
          .memory_limit = MemoryLimitBytes(input.limits()),
          .cancelled = std::move(cancelled),
          .output = &output};
}

absl::StatusOr<std::unique_ptr<Sandbox>> Sandbox::Create(const SandboxHost& host) {
  KDYNO_ASSIGN_OR_RETURN(Mapping memory, Mapping::CreateShared(sizeof(SharedBlock)));
  KDYNO_ASSIGN_OR_RETURN(TempFolder scratch, TempFolder::Create(host.scratch_folder));
  return std::unique_ptr<Sandbox>(new Sandbox(*host.zygote, std::move(memory), std::move(scratch)));
}

Sandbox::Sandbox(Zygote& zygote, Mapping block, TempFolder scratch)
    : zygote_(zygote), block_(std::move(block)), scratch_(std::move(scratch)) {
  this->block().scratch_folder.Set(folder().string());
}

Sandbox::~Sandbox() {
  if (pid_ != 0) zygote_.Reap(pid_).IgnoreError();
}

void Sandbox::End(std::string& output) {
  if (pid_ != 0) Reap(output).IgnoreError();
}

void Sandbox::Discard() {
  if (pid_ != 0) zygote_.Discard(std::exchange(pid_, 0));
}

SharedBlock& Sandbox::block() const {
  return *reinterpret_cast<SharedBlock*>(block_.bytes().data());
}

absl::Status Sandbox::Fork(int memory_fd) {
  KDYNO_ASSIGN_OR_RETURN(auto channel, CreateChannel());
  channel_ = std::move(channel.first);
  int pipe_ends[2];
  if (pipe2(pipe_ends, O_CLOEXEC) != 0) return absl::ErrnoToStatus(errno, "cannot create a pipe");
  output_ = UniqueFd(pipe_ends[0]);
  const UniqueFd output(pipe_ends[1]);
  fcntl(output_.get(), F_SETFL, O_NONBLOCK);
  KDYNO_ASSIGN_OR_RETURN(
      pid_, zygote_.Fork({block_.fd(), memory_fd, channel.second.get(), output.get()}));
  return absl::OkStatus();
}

absl::StatusOr<int64_t> Sandbox::AwaitSetUp() {
  pollfd ready = {channel_.get(), POLLIN, 0};
  SandboxReply confined;
  if (TEMP_FAILURE_RETRY(poll(&ready, 1, kSetUpSeconds * 1000)) != 1 ||
      !Receive(channel_.get(), confined)) {
    std::string output;
    End(output);
    return absl::UnavailableError(absl::StrCat("a sandbox died or hung while it was being set up",
                                               output.empty() ? "" : ": ", output));
  }
  if (confined.outcome != SandboxReply::Outcome::kDone) {
    return absl::UnavailableError(absl::StrCat("cannot set up a sandbox: ", block().error.view()));
  }
  return confined.peak_resident_bytes;
}

bool Sandbox::HasEnded() const {
  pollfd channel = {channel_.get(), 0, 0};
  return pid_ == 0 || (poll(&channel, 1, 0) == 1 && (channel.revents & POLLHUP) != 0);
}

void Sandbox::Resume() {
  if (std::exchange(paused_, false) && pid_ != 0) kill(pid_, SIGCONT);
}

void Sandbox::Pause() {
  if (pid_ != 0 && !std::exchange(paused_, true)) kill(pid_, SIGSTOP);
}

absl::StatusOr<SandboxReply> Sandbox::AwaitReply(std::string_view activity, const Terms& terms,
                                                 int64_t calls) {
  KDYNO_RET_CHECK(pid_ != 0);
  uint64_t calls_seen = block().calls_done;
  Clock::time_point last_look = Clock::now();
  std::chrono::duration<double> stalled{0};
  std::chrono::duration<double> suspended{0};
  while (true) {
    std::array<pollfd, 2> ready = {{{channel_.get(), POLLIN, 0}, {output_.get(), POLLIN, 0}}};
    poll(ready.data(), ready.size(), kWatchInterval.count());
    if (ready[1].revents != 0) DrainOutput(*terms.output);
    // A long gap means that the worker itself was suspended, which is not the kernel's time.
    const Clock::duration waited = Clock::now() - last_look;
    const Clock::duration watched = std::min<Clock::duration>(waited, 10 * kWatchInterval);
    suspended += waited - watched;
    if (ready[0].revents != 0) {
      KDYNO_ASSIGN_OR_RETURN(const SandboxReply reply, ReadReply(terms));
      const double excess = reply.seconds - terms.timeout_seconds * static_cast<double>(calls);
      if (excess <= 0) return reply;
      if (excess <= suspended.count()) return absl::UnavailableError("the worker was suspended");
      return TimedOut(activity, terms.timeout_seconds);
    }

    if (waited < kWatchInterval) continue;
    last_look += waited;
    if (terms.cancelled()) return Cancelled();
    KDYNO_RETURN_IF_ERROR(CheckUsage(terms));
    stalled += watched;
    if (const uint64_t done = block().calls_done; std::exchange(calls_seen, done) != done)
      stalled = {};
    if (stalled.count() > terms.timeout_seconds + terms.grace_seconds)
      return TimedOut(activity, terms.timeout_seconds);
  }
}

absl::StatusOr<SandboxReply> Sandbox::ReadReply(const Terms& terms) {
  SandboxReply reply;
  if (!Receive(channel_.get(), reply)) {
    KDYNO_ASSIGN_OR_RETURN(const int wait_status, Reap(*terms.output));
    if (terms.is_shared && WIFSIGNALED(wait_status) && WTERMSIG(wait_status) == SIGKILL)
      return absl::UnavailableError("a sandbox was killed, perhaps since memory ran out");
    return CandidateFailure(terms.diagnose
                                ? terms.diagnose(wait_status)
                                : DiagnoseDeath(wait_status, block().crash, terms.tensors));
  }
  const std::string_view error =
      reply.outcome == SandboxReply::Outcome::kDone ? "" : block().error.view();
  switch (reply.outcome) {
    case SandboxReply::Outcome::kDone:
      KDYNO_RETURN_IF_ERROR(CheckMemory(reply.peak_resident_bytes, terms));
      return reply;
    case SandboxReply::Outcome::kRefused:
      return CandidateFailure(v1::STATUS_LOAD_ERROR, error);
    case SandboxReply::Outcome::kOutOfMemory:
      return CandidateFailure(v1::STATUS_OUT_OF_MEMORY, error);
    case SandboxReply::Outcome::kBroken:
      return absl::UnavailableError(error);
    default:
      return CandidateFailure(v1::STATUS_CRASH, error);
  }
}

absl::Status Sandbox::CheckUsage(const Terms& terms) {
  const std::string status = ReadFile(absl::StrCat("/proc/", pid_, "/status")).value_or("");
  if (StatusField(status, "\nThreads:") > kMaxThreads) {
    return CandidateFailure(
        v1::STATUS_FORBIDDEN,
        absl::StrCat("it has over ", kMaxThreads, " threads at once: join them, or reuse a pool"));
  }
  return CheckMemory(StatusField(status, "\nVmHWM:") * 1024, terms);
}

absl::Status Sandbox::CheckMemory(int64_t peak_resident_bytes, const Terms& terms) {
  if (peak_resident_bytes > terms.exempt_bytes) {
    resident_bytes_ = std::max(resident_bytes_, peak_resident_bytes - terms.exempt_bytes);
  }
  if (resident_bytes_ <= terms.memory_limit) return absl::OkStatus();
  return CandidateFailure(
      v1::STATUS_OUT_OF_MEMORY,
      absl::StrCat("it used over ", FormatBytes(terms.memory_limit),
                   " besides its tensors: free what it allocates, or raise --memory"));
}

// One read takes all that a pipe holds, and a flood cannot keep the agent here.
void Sandbox::DrainOutput(std::string& output) {
  std::array<char, 64 << 10> buffer;
  const ssize_t count = read(output_.get(), buffer.data(), buffer.size());
  if (count == 0) output_.Close();
  if (count > 0)
    output.append(buffer.data(), std::min<size_t>(count, kMaxOutputBytes - output.size()));
}

absl::StatusOr<int> Sandbox::Reap(std::string& output) {
  absl::StatusOr<int> wait_status = zygote_.Reap(std::exchange(pid_, 0));
  DrainOutput(output);
  return wait_status;
}

}  // namespace kdyno
