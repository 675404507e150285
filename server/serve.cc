#include "server/serve.h"

#include <pthread.h>
#include <sys/resource.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <filesystem>
#include <map>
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
#include "core/base/status_macros.h"
#include "core/base/version.h"
#include "server/collector.h"
#include "server/embedded.h"
#include "server/listeners.h"
#include "server/queue/queue.h"
#include "server/rpc/server.h"
#include "server/store/data_files.h"
#include "server/store/folder_lock.h"
#include "server/token_files.h"
#include "server/tuning/tunings.h"
#include "server/web/site.h"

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

// On standard output for whoever started it, and in the log. `web` may be null.
void Announce(const std::string& address, const HttpServer* web, bool json) {
  std::map<std::string, std::string> fields = {{"address", address}};
  std::string text = absl::StrCat("listening on ", address, "\n");
  if (web != nullptr) {
    fields["web"] = web->url();
    absl::StrAppend(&text, "web page at ", web->url(), "\n");
  }
  LogRecord record = {LogLevel::kInfo, "listening",
                      absl::StrCat("kdyno ", kVersion, " serves ", address), fields};
  record.fields["version"] = kVersion;
  Log(record);
  fields["event"] = "listening";
  WriteAll(STDOUT_FILENO, json ? JsonLine(fields) : text).IgnoreError();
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

}  // namespace

absl::Status Serve(const CoordinatorFlags& flags, const fs::path& data) {
  const sigset_t endings = BlockSignals();
  KDYNO_ASSIGN_OR_RETURN(const fs::path socket, CoordinatorSocket(data));
  KDYNO_ASSIGN_OR_RETURN(const FolderLock lock, LockFolder(data, socket, flags.embedded));
  KDYNO_RETURN_IF_ERROR(CheckFormats(data));
  KDYNO_ASSIGN_OR_RETURN(const auto access, AccessStore::Open(data));
  // It would run the users' queued work here, or end it for want of their workers.
  if (flags.embedded && access->has_tokens()) {
    return absl::FailedPreconditionError(absl::StrCat(
        data.native(), " is a farm's folder: start `kdyno serve`, or name another with --data"));
  }
  Server::Options serving = {.socket = socket, .embedded = flags.embedded};
  Listeners listeners;
  if (!flags.embedded) {
    AllowManyFiles();
    std::vector<FileToken> tokens;
    if (!flags.tokens.empty()) {
      KDYNO_ASSIGN_OR_RETURN(tokens, ReadTokenFiles(flags.tokens));
    }
    KDYNO_ASSIGN_OR_RETURN(listeners,
                           PrepareListeners(flags, data, access->has_tokens() || !tokens.empty()));
    KDYNO_RETURN_IF_ERROR(AcceptTokens(tokens, *access));
    serving.tcp = flags.listen;
    serving.tls = listeners.tls;
    // It only spares old results, so a full disk need not keep the coordinator from starting.
    if (!WasServed(data)) WriteFile(data / kServedMark, "").IgnoreError();
  }

  KDYNO_ASSIGN_OR_RETURN(JobStore jobs, JobStore::Open(data));
  KDYNO_ASSIGN_OR_RETURN(const auto artifacts, ArtifactStore::Open(data, flags.max_artifact_bytes));
  KDYNO_ASSIGN_OR_RETURN(const auto records, TuningStore::Open(data));
  Queue::Options options = {
      .scheduler = {.expect_worker = flags.embedded},
      .queue_timeout_s = flags.embedded ? 0 : flags.queue_timeout_s,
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

  Gate gate(*access, {.calls_per_second = flags.max_rate});
  Attachments attachments;
  std::jthread clock;  // It ends when the server's destructor stops the queue.
  // It outlives the server, so that nobody finds the socket open while the worker exits.
  std::optional<Embedded> embedded;
  KDYNO_ASSIGN_OR_RETURN(
      const auto server,
      Server::Start({gate, *queue, *tunings, *artifacts, *access, attachments}, serving));
  clock = std::jthread([&] { queue->KeepTime(); });
  const std::string address = serving.tcp
                                  ? ListenAddress{serving.tcp->host, server->port()}.ToString()
                                  : "unix:" + socket.native();
  std::optional<Site> site;
  std::unique_ptr<HttpServer> web;
  if (flags.web) {
    KDYNO_ASSIGN_OR_RETURN(JobStore results, JobStore::OpenToRead(data));
    site.emplace(Site::Parts{gate, *access, *queue, *tunings}, std::move(results),
                 Site::Options{listeners.web_reach, address, listeners.tls.has_value()});
    KDYNO_ASSIGN_OR_RETURN(
        web, HttpServer::Start(*flags.web, listeners.tls, std::bind_front(&Site::Answer, &*site)));
  }
  Collector collector(*queue, *artifacts, *records,
                      {flags.keep_days * absl::Hours(24), flags.keep_bytes});
  std::jthread collecting;
  // An embedded coordinator does not know how long `serve` was told to keep things.
  if (!flags.embedded || !WasServed(data)) {
    collecting = std::jthread(std::bind_front(&Collector::Run, &collector));
  }
  Announce(address, web.get(), flags.json);

  if (!flags.embedded) {
    const bool interrupted = TEMP_FAILURE_RETRY(sigwaitinfo(&endings, nullptr)) == SIGINT;
    Log({LogLevel::kInfo, "stopping", interrupted ? "stopping on SIGINT" : "stopping on SIGTERM"});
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

}  // namespace kdyno
