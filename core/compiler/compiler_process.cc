#include "core/compiler/compiler_process.h"

#include <poll.h>
#include <sched.h>
#include <sys/socket.h>

#include <cerrno>
#include <string_view>
#include <utility>

#include "absl/strings/str_cat.h"
#include "core/base/installed_program.h"
#include "core/base/pause.h"
#include "core/base/status_macros.h"
#include "core/base/text.h"
#include "google/protobuf/io/zero_copy_stream_impl_lite.h"
#include "google/protobuf/util/delimited_message_util.h"

namespace kdyno {
namespace {

namespace io = google::protobuf::io;
using Clock = std::chrono::steady_clock;

constexpr int kPollMilliseconds = 10;
constexpr std::chrono::seconds kStartTimeout(60);
// lld and LLVM keep a few KiB from each.
constexpr int kRequestsPerProcess = 2000;

// Messages to and from the program, within a time. They fail as Aborted once the program has ended,
// as DeadlineExceeded, or as Cancelled.
class Exchange final : public io::CopyingInputStream {
 public:
  Exchange(ChildProcess& process, int channel, std::chrono::duration<double> timeout,
           const std::stop_token& stop)
      : process_(process), channel_(channel), timeout_(timeout), stop_(stop) {}

  absl::Status Send(const v1::CompileRequest& request) {
    std::string bytes;
    io::StringOutputStream stream(&bytes);
    KDYNO_RET_CHECK(google::protobuf::util::SerializeDelimitedToZeroCopyStream(request, &stream));
    for (std::string_view left = bytes; !left.empty();) {
      KDYNO_RETURN_IF_ERROR(Await(POLLOUT));
      const ssize_t count = send(channel_, left.data(), left.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
      if (count < 0 && errno != EAGAIN) return Await(0);
      if (count > 0) left.remove_prefix(count);
    }
    return absl::OkStatus();
  }

  absl::StatusOr<v1::CompileResponse> Receive() {
    v1::CompileResponse response;
    io::CopyingInputStreamAdaptor stream(this);
    if (google::protobuf::util::ParseDelimitedFromZeroCopyStream(&response, &stream, nullptr)) {
      return response;
    }
    return failure_.ok() ? absl::AbortedError("gave a damaged answer") : failure_;
  }

 private:
  int Read(void* buffer, int size) override {
    if (failure_ = Await(POLLIN); !failure_.ok()) return -1;
    const ssize_t count = recv(channel_, buffer, size, MSG_DONTWAIT);
    if (count <= 0) failure_ = Await(0);
    return static_cast<int>(count);
  }

  // With no events, waits for the failure that is to come.
  absl::Status Await(int16_t events) {
    while (!stop_.stop_requested()) {
      pollfd request = {.fd = channel_, .events = events};
      if (poll(&request, events != 0, kPollMilliseconds) > 0) return absl::OkStatus();
      if (const auto exit = process_.Poll()) return absl::AbortedError(exit->description);
      if (Clock::now() - start_ > timeout_) {
        return absl::DeadlineExceededError("took more than " + FormatSeconds(timeout_.count()));
      }
    }
    return Interrupted();
  }

  ChildProcess& process_;
  const int channel_;
  const Clock::time_point start_ = Clock::now();
  const std::chrono::duration<double> timeout_;
  const std::stop_token& stop_;
  absl::Status failure_;
};

void MoveToOwnCores(pid_t process) {
  if (cpu_set_t cores; sched_getaffinity(0, sizeof cores, &cores) == 0) {
    sched_setaffinity(process, sizeof cores, &cores);
  }
}

}  // namespace

CompilerProcess::CompilerProcess(std::vector<std::string> command) : command_(std::move(command)) {}

absl::StatusOr<v1::CompileResponse> CompilerProcess::Compile(const v1::CompileRequest& request,
                                                             std::chrono::duration<double> timeout,
                                                             const std::stop_token& stop) {
  if (requests_ == kRequestsPerProcess) process_ = nullptr;
  if (process_ == nullptr) KDYNO_RETURN_IF_ERROR(Start(stop));
  const bool fresh = requests_++ == 0;
  MoveToOwnCores(process_->pid());
  Exchange exchange(*process_, channel_.get(), timeout, stop);
  const absl::Status sent = exchange.Send(request);
  absl::StatusOr<v1::CompileResponse> response = sent.ok() ? exchange.Receive() : sent;
  if (response.ok()) return response;

  process_ = nullptr;
  const absl::Status& failure = response.status();
  if (absl::IsCancelled(failure)) return failure;
  // An earlier request may be to blame, or whoever killed it.
  if (absl::IsAborted(failure) && !fresh) return Compile(request, timeout, stop);
  v1::CompileResponse failed;
  failed.set_error(ToValidUtf8(absl::StrCat("the compiler ", failure.message())));
  return failed;
}

absl::Status CompilerProcess::Start(const std::stop_token& stop) {
  if (command_.empty()) {
    KDYNO_ASSIGN_OR_RETURN(const std::filesystem::path program, InstalledProgram("kdyno-compiler"));
    command_ = {program};
  }
  int ends[2];
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) {
    return absl::ErrnoToStatus(errno, "cannot make a channel to the compiler");
  }
  channel_ = UniqueFd(ends[0]);
  UniqueFd theirs(ends[1]);
  KDYNO_ASSIGN_OR_RETURN(auto process, ChildProcess::Start(command_, {.input_fd = theirs.get()}));
  theirs.Close();

  // Its greeting tells a program that cannot start from a request that kills it.
  absl::Status greeting =
      Exchange(*process, channel_.get(), kStartTimeout, stop).Receive().status();
  if (absl::IsCancelled(greeting)) return greeting;
  if (!greeting.ok()) {
    return absl::FailedPreconditionError(
        absl::StrCat("cannot start ", command_[0], ": it ", greeting.message()));
  }
  process_ = std::move(process);
  requests_ = 0;
  return absl::OkStatus();
}

}  // namespace kdyno
