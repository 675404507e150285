#include "client/embedded.h"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <future>
#include <optional>
#include <thread>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "core/base/data_folder.h"
#include "core/base/file.h"
#include "core/base/installed_program.h"
#include "core/base/pause.h"
#include "core/base/process.h"
#include "core/base/status_macros.h"
#include "core/base/unique_fd.h"

namespace kdyno {
namespace {

namespace fs = std::filesystem;
using std::chrono_literals::operator""ms;

constexpr std::chrono::seconds kStartTimeout(30);
constexpr off_t kMaxLogBytes = 1 << 20;

fs::path LogOf(const fs::path& data_folder) { return data_folder / "embedded.log"; }

// A coordinator that this process started.
struct Started {
  std::future<int> wait_status;
  size_t log_offset;
};

absl::StatusOr<Started> Start(const fs::path& data_folder) {
  KDYNO_ASSIGN_OR_RETURN(const std::vector<std::string> command, EmbeddedCommand(data_folder));
  const fs::path path = LogOf(data_folder);
  const UniqueFd log(open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600));
  if (!log.valid()) {
    return absl::InvalidArgumentError(
        absl::StrCat(absl::ErrnoToStatus(errno, "cannot write " + path.native()).message(),
                     "; choose another data folder with --data"));
  }
  off_t offset = lseek(log.get(), 0, SEEK_END);
  if (offset > kMaxLogBytes && ftruncate(log.get(), 0) == 0) offset = 0;

  KDYNO_ASSIGN_OR_RETURN(const pid_t pid,
                         Spawn(command, {.output_fd = log.get(), .working_folder = "/"}));
  // It may end long after this call, and must not stay a zombie in a client that lives on.
  std::packaged_task reap([pid] {
    int wait_status = 0;
    TEMP_FAILURE_RETRY(waitpid(pid, &wait_status, 0));
    return wait_status;
  });
  Started started = {reap.get_future(), static_cast<size_t>(offset)};
  std::thread(std::move(reap)).detach();
  return started;
}

std::string LoggedSince(const fs::path& data_folder, size_t offset) {
  const std::string log = ReadFile(LogOf(data_folder)).value_or("");
  return std::string(absl::StripAsciiWhitespace(log.substr(std::min(offset, log.size()))));
}

}  // namespace

absl::StatusOr<std::string> EmbeddedAddress(const fs::path& data_folder) {
  KDYNO_ASSIGN_OR_RETURN(const fs::path socket, CoordinatorSocket(data_folder));
  return "unix:" + socket.native();
}

absl::StatusOr<std::vector<std::string>> EmbeddedCommand(const fs::path& data_folder) {
  KDYNO_ASSIGN_OR_RETURN(const fs::path program, InstalledProgram("kdyno-coordinator"));
  return std::vector<std::string>{program, "--embedded", "--data", data_folder};
}

absl::StatusOr<std::unique_ptr<Channel>> JoinEmbedded(const fs::path& data_folder,
                                                      const std::stop_token& stop) {
  KDYNO_ASSIGN_OR_RETURN(const std::string address, EmbeddedAddress(data_folder));
  const auto deadline = std::chrono::steady_clock::now() + kStartTimeout;
  std::optional<Started> started;
  std::string cause = "it does not answer";
  do {
    if (auto channel = Channel::Open(address, {}, stop); channel.ok()) return channel;
    if (stop.stop_requested()) return Interrupted();
    if (!started) {
      KDYNO_ASSIGN_OR_RETURN(started, Start(data_folder));
    }
    if (started->wait_status.wait_for(4ms) != std::future_status::ready) continue;

    const int wait_status = started->wait_status.get();
    cause = LoggedSince(data_folder, started->log_offset);
    if (cause.empty()) cause = absl::StrCat("it ", DescribeExit(wait_status));
    // The folder's owner is either about to listen, or about to exit and leave it to the next.
    if (wait_status != 0 && !absl::StrContains(cause, "in use")) break;
    started.reset();
    KDYNO_RETURN_IF_ERROR(Pause(50ms, stop));
  } while (std::chrono::steady_clock::now() < deadline);
  return absl::UnavailableError(absl::StrCat("cannot start a coordinator in ", data_folder.native(),
                                             ": ", cause, "\nSee ", LogOf(data_folder).native(),
                                             ", or choose another folder with --data."));
}

}  // namespace kdyno
