// kdyno-coordinator: keeps the farm's jobs, and hands them to the workers that dial it.
#include <pthread.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "absl/log/globals.h"
#include "absl/log/initialize.h"
#include "absl/strings/str_cat.h"
#include "core/base/cpus.h"
#include "core/base/data_folder.h"
#include "core/base/file.h"
#include "core/base/status_macros.h"
#include "google/protobuf/struct.pb.h"
#include "google/protobuf/util/json_util.h"
#include "server/embedded.h"
#include "server/flags.h"
#include "server/queue/queue.h"
#include "server/rpc/server.h"
#include "server/store/folder_lock.h"
#include "server/tuning/tunings.h"

namespace kdyno {
namespace {

namespace fs = std::filesystem;

void Tell(std::string_view line) {
  WriteAll(STDERR_FILENO, absl::StrCat("kdyno serve: ", line, "\n")).IgnoreError();
}

// Returns those that ask for a shutdown. Call it before any thread starts.
sigset_t BlockSignals() {
  sigset_t endings;
  sigemptyset(&endings);
  sigaddset(&endings, SIGINT);
  sigaddset(&endings, SIGTERM);
  // A closed pipe and a limit on file size then show as errors of the write.
  sigset_t blocked = endings;
  sigaddset(&blocked, SIGPIPE);
  sigaddset(&blocked, SIGXFSZ);
  pthread_sigmask(SIG_BLOCK, &blocked, nullptr);
  // If it were inherited as ignored, a child's exit status would be lost.
  std::signal(SIGCHLD, SIG_DFL);
  return endings;
}

// Waits a little, since the folder's last coordinator may be on its way out.
absl::StatusOr<FolderLock> LockFolder(const fs::path& data, const fs::path& socket, bool embedded) {
  const TimePoint deadline = After(std::chrono::steady_clock::now(), 2);
  while (true) {
    absl::StatusOr<FolderLock> lock = FolderLock::Acquire(data);
    if (!absl::IsAlreadyExists(lock.status()) || std::chrono::steady_clock::now() > deadline) {
      return lock;
    }
    // Whoever started this one can join that one.
    if (embedded && IsListening(socket)) return lock;
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
}

absl::StatusOr<std::optional<ListenAddress>> TcpAddress(const CoordinatorFlags& flags) {
  if (flags.embedded) return std::nullopt;
  KDYNO_ASSIGN_OR_RETURN(const Reach reach, TryToListen(flags.listen));
  if (reach == Reach::kNetwork) {
    Tell(absl::StrCat("warning: there is no authentication, so whoever can reach ",
                      flags.listen.ToString(),
                      " can run code on the workers and read every artifact and result"));
  }
  return flags.listen;
}

void Announce(const std::string& address, bool json) {
  std::string line = "listening on " + address;
  if (json) {
    google::protobuf::Struct object;
    (*object.mutable_fields())["event"].set_string_value("listening");
    (*object.mutable_fields())["address"].set_string_value(address);
    line.clear();
    google::protobuf::util::MessageToJsonString(object, &line).IgnoreError();
  }
  WriteAll(STDOUT_FILENO, line + "\n").IgnoreError();
}

absl::StatusOr<std::vector<std::string>> WorkerCommand(const fs::path& data,
                                                       const std::string& address) {
  KDYNO_ASSIGN_OR_RETURN(const fs::path program, SiblingProgram("kdyno-worker"));
  return std::vector<std::string>{program, "--coordinator", address, "--data", data, "--embedded"};
}

absl::Status Serve(const CoordinatorFlags& flags) {
  const sigset_t endings = BlockSignals();
  KDYNO_ASSIGN_OR_RETURN(const fs::path data, OpenDataFolder(flags.data));
  KDYNO_ASSIGN_OR_RETURN(const fs::path socket, CoordinatorSocket(data));
  KDYNO_ASSIGN_OR_RETURN(const FolderLock lock, LockFolder(data, socket, flags.embedded));
  KDYNO_ASSIGN_OR_RETURN(const std::optional<ListenAddress> tcp, TcpAddress(flags));

  KDYNO_ASSIGN_OR_RETURN(JobStore jobs, JobStore::Open(data));
  KDYNO_ASSIGN_OR_RETURN(const auto artifacts, ArtifactStore::Open(data));
  KDYNO_ASSIGN_OR_RETURN(const auto records, TuningStore::Open(data));
  Queue::Options options = {.scheduler = {.expect_worker = flags.embedded},
                            .queue_timeout_s = flags.embedded ? 0.0 : 30.0};
  // A GPU takes a second to start, and is held alone, so work for the CPU leaves it be.
  // A simulator may not be installed.
  if (flags.embedded) options.scheduler.kinds_on_demand = {"cuda", "hexagon"};
  KDYNO_ASSIGN_OR_RETURN(const std::shared_ptr<Queue> queue,
                         Queue::Open(std::move(jobs), *artifacts, options));
  CompilerPool compilers(OnePerCore(AllowedCpus()));
  KDYNO_ASSIGN_OR_RETURN(const auto tunings,
                         Tunings::Open({queue, *artifacts, *records, compilers, flags.embedded,
                                        options.queue_timeout_s}));

  Attachments attachments;
  std::jthread clock;  // It ends when the server's destructor stops the queue.
  // It outlives the server, so that nobody finds the socket open while the worker exits.
  std::optional<Embedded> embedded;
  KDYNO_ASSIGN_OR_RETURN(const auto server, Server::Start(*queue, *tunings, *artifacts, attachments,
                                                          {socket, tcp, flags.embedded}));
  clock = std::jthread([&] { queue->KeepTime(); });
  const std::string address =
      tcp ? ListenAddress{tcp->host, server->port()}.ToString() : "unix:" + socket.native();
  Announce(address, flags.json);

  if (!flags.embedded) {
    TEMP_FAILURE_RETRY(sigwaitinfo(&endings, nullptr));
    return absl::OkStatus();
  }
  embedded.emplace(*queue, attachments, WorkerCommand(data, address),
                   std::chrono::steady_clock::now());
  constexpr timespec kPause = {.tv_nsec = 50'000'000};
  while (sigtimedwait(&endings, nullptr, &kPause) < 0) {
    const TimePoint now = std::chrono::steady_clock::now();
    if (tunings->busy()) embedded->NoteWork(now);
    if (!embedded->Tend(now)) break;
  }
  return absl::OkStatus();
}

absl::Status Main(std::vector<std::string> arguments) {
  KDYNO_ASSIGN_OR_RETURN(const CoordinatorFlags flags, ParseCoordinatorFlags(std::move(arguments)));
  if (!flags.help.empty()) return WriteAll(STDOUT_FILENO, flags.help);
  absl::InitializeLog();
  // An embedded coordinator runs for every command, and would fill its log with greetings.
  absl::SetStderrThreshold(flags.embedded ? absl::LogSeverity::kWarning : absl::LogSeverity::kInfo);
  return Serve(flags);
}

}  // namespace
}  // namespace kdyno

int main(int argc, char** argv) {
  const absl::Status status = kdyno::Main({argv + 1, argv + argc});
  if (!status.ok()) kdyno::Tell(status.message());
  return status.ok() ? 0 : 2;
}
