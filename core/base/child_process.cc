#include "core/base/child_process.h"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <string_view>
#include <thread>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "core/base/file.h"
#include "core/base/status_macros.h"

namespace kdyno {
namespace {

constexpr size_t kMaxLastWords = 1000;
constexpr std::chrono::seconds kPatience(1);

}  // namespace

absl::StatusOr<std::unique_ptr<ChildProcess>> ChildProcess::Start(
    std::span<const std::string> command, SpawnOptions options) {
  KDYNO_ASSIGN_OR_RETURN(Pipe output, Pipe::Create());
  fcntl(output.reader.get(), F_SETFL, O_NONBLOCK);
  const int echo_fd = std::exchange(options.output_fd, output.writer.get());
  KDYNO_ASSIGN_OR_RETURN(const pid_t pid, Spawn(command, options));
  return std::unique_ptr<ChildProcess>(new ChildProcess(pid, std::move(output.reader), echo_fd));
}

ChildProcess::ChildProcess(pid_t pid, UniqueFd output, int echo_fd)
    : pid_(pid), output_(std::move(output)), echo_fd_(echo_fd) {}

ChildProcess::~ChildProcess() {
  if (Poll()) return;
  kill(pid_, SIGTERM);
  const auto deadline = std::chrono::steady_clock::now() + kPatience;
  while (!Poll()) {
    if (std::chrono::steady_clock::now() > deadline) kill(pid_, SIGKILL);
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}

std::optional<ChildProcess::Exit> ChildProcess::Poll() {
  if (exit_) return exit_;
  int status = 0;
  const bool running = waitpid(pid_, &status, WNOHANG) == 0;
  TakeOutput();
  if (running) return std::nullopt;

  const std::string_view words = absl::StripAsciiWhitespace(last_words_);
  exit_ = Exit{.failed = WIFEXITED(status) && WEXITSTATUS(status) != 0,
               .description = absl::StrCat(DescribeExit(status), words.empty() ? "" : ": ", words)};
  return exit_;
}

void ChildProcess::TakeOutput() {
  char buffer[1 << 16];  // All that a pipe holds.
  const ssize_t count = read(output_.get(), buffer, sizeof buffer);
  if (count <= 0) return;
  if (echo_fd_ >= 0) WriteAll(echo_fd_, std::string_view(buffer, count)).IgnoreError();
  last_words_.append(buffer, count);
  if (last_words_.size() > kMaxLastWords) last_words_.erase(0, last_words_.size() - kMaxLastWords);
}

}  // namespace kdyno
