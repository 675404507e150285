// kdyno-coordinator: keeps the farm's jobs, and hands them to the workers that dial it.
#include <pthread.h>
#include <sys/resource.h>
#include <sys/stat.h>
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

#include "absl/strings/str_cat.h"
#include "core/base/cpus.h"
#include "core/base/data_folder.h"
#include "core/base/file.h"
#include "core/base/json_line.h"
#include "core/base/logging.h"
#include "core/base/openssl_lifetime.h"
#include "core/base/status_macros.h"
#include "server/collector.h"
#include "server/embedded.h"
#include "server/flags.h"
#include "server/init.h"
#include "server/queue/queue.h"
#include "server/rpc/server.h"
#include "server/store/data_files.h"
#include "server/store/folder_lock.h"
#include "server/tuning/tunings.h"

namespace kdyno {
namespace {

namespace fs = std::filesystem;

constexpr char kServedMark[] = "served";

bool WasServed(const fs::path& data) {
  std::error_code ignored;
  return fs::exists(data / kServedMark, ignored);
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

// Adds the TCP address and its certificate, if it is safe to listen there.
absl::Status AddTcp(const CoordinatorFlags& flags, const fs::path& data, const AccessStore& access,
                    Server::Options& options) {
  KDYNO_ASSIGN_OR_RETURN(const Reach reach, TryToListen(flags.listen));
  options.tcp = flags.listen;
  if (std::error_code ignored; !flags.tls.empty() || fs::exists(data / "tls", ignored)) {
    KDYNO_ASSIGN_OR_RETURN(options.tls,
                           ReadIdentity(flags.tls.empty() ? data / "tls" : fs::path(flags.tls)));
  }
  if (reach == Reach::kLoopback || (options.tls && access.has_tokens())) return absl::OkStatus();
  const std::string danger = absl::StrCat(
      access.has_tokens() ? "with no TLS, whoever can watch "
                          : "with no tokens, whoever can reach ",
      flags.listen.ToString(), " can run code on the workers and read artifacts and results");
  if (!flags.allow_insecure) {
    return absl::FailedPreconditionError(danger +
                                         ": run `kdyno init` first, or give --allow-insecure");
  }
  Log({LogLevel::kWarning, "insecure", danger});
  return absl::OkStatus();
}

void Announce(const std::string& address, bool json) {
  WriteAll(STDOUT_FILENO, json ? JsonLine({{"event", "listening"}, {"address", address}})
                               : absl::StrCat("listening on ", address, "\n"))
      .IgnoreError();
}

absl::StatusOr<std::vector<std::string>> WorkerCommand(const fs::path& data,
                                                       const std::string& address) {
  KDYNO_ASSIGN_OR_RETURN(const fs::path program, SiblingProgram("kdyno-worker"));
  return std::vector<std::string>{program, "--coordinator", address, "--data", data, "--embedded"};
}

// Each worker has two connections, and the usual soft limit is 1,024.
void AllowManyFiles() {
  if (rlimit limit; getrlimit(RLIMIT_NOFILE, &limit) == 0) {
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);
  }
}

absl::Status Serve(const CoordinatorFlags& flags, const fs::path& data, const sigset_t& endings) {
  KDYNO_ASSIGN_OR_RETURN(const fs::path socket, CoordinatorSocket(data));
  KDYNO_ASSIGN_OR_RETURN(const FolderLock lock, LockFolder(data, socket, flags.embedded));
  KDYNO_RETURN_IF_ERROR(CheckFormats(data));
  KDYNO_ASSIGN_OR_RETURN(const auto access, AccessStore::Open(data));
  Server::Options serving = {
      .socket = socket, .gate = {.calls_per_second = flags.max_rate}, .embedded = flags.embedded};
  // It would run the users' queued work here, or end it for want of their workers.
  if (flags.embedded && access->has_tokens()) {
    return absl::FailedPreconditionError(absl::StrCat(
        data.native(), " is a farm's folder: start `kdyno serve`, or name another with --data"));
  }
  if (!flags.embedded) {
    AllowManyFiles();
    KDYNO_RETURN_IF_ERROR(AddTcp(flags, data, *access, serving));
    // It only spares old results, so a full disk need not keep the coordinator from starting.
    if (!WasServed(data)) WriteFile(data / kServedMark, "").IgnoreError();
  }

  KDYNO_ASSIGN_OR_RETURN(JobStore jobs, JobStore::Open(data));
  KDYNO_ASSIGN_OR_RETURN(const auto artifacts, ArtifactStore::Open(data, flags.max_artifact_bytes));
  KDYNO_ASSIGN_OR_RETURN(const auto records, TuningStore::Open(data));
  Queue::Options options = {
      .scheduler = {.expect_worker = flags.embedded},
      .queue_timeout_s = flags.embedded ? 0.0 : 30.0,
      .allowance_of = std::bind_front(&AccessStore::AllowanceOf, access.get())};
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
  KDYNO_ASSIGN_OR_RETURN(
      const auto server,
      Server::Start({*queue, *tunings, *artifacts, *access, attachments}, serving));
  clock = std::jthread([&] { queue->KeepTime(); });
  Collector collector(*queue, *artifacts, *records,
                      {flags.keep_days * absl::Hours(24), flags.keep_bytes});
  std::jthread collecting;
  // An embedded coordinator does not know how long `serve` was told to keep things.
  if (!flags.embedded || !WasServed(data)) {
    collecting = std::jthread(std::bind_front(&Collector::Run, &collector));
  }
  const std::string address = serving.tcp
                                  ? ListenAddress{serving.tcp->host, server->port()}.ToString()
                                  : "unix:" + socket.native();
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
  // An embedded coordinator runs for every command, and would fill its log with greetings.
  StartLogging(
      {"kdyno serve", flags.log_format, flags.embedded ? LogLevel::kWarning : LogLevel::kInfo});
  // Whoever can open the socket is an admin, and the files hold a key and everybody's kernels.
  umask(S_IRWXG | S_IRWXO);
  KDYNO_ASSIGN_OR_RETURN(const fs::path data, OpenDataFolder(flags.data));
  if (flags.action == CoordinatorFlags::Action::kServe) return Serve(flags, data, BlockSignals());
  if (flags.action == CoordinatorFlags::Action::kInit) {
    KDYNO_ASSIGN_OR_RETURN(const std::string text, InitializeFarm(data, flags.hosts, flags.json));
    return WriteAll(STDOUT_FILENO, text);
  }
  KDYNO_RETURN_IF_ERROR(BackUp(data, flags.destination));
  return WriteAll(STDOUT_FILENO, flags.json ? JsonLine({{"backup", flags.destination}})
                                            : flags.destination + "\n");
}

}  // namespace
}  // namespace kdyno

int main(int argc, char** argv) {
  kdyno::KeepOpenSslThroughExit();
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  const absl::Status status = kdyno::Main(arguments);
  if (status.ok()) return 0;
  kdyno::LogFailure(kdyno::CommandOf(arguments), status.message());
  return 2;
}
