#include "worker/sandbox/zygote.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>

#include <csignal>
#include <string>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "core/base/status_macros.h"
#include "worker/sandbox/channel.h"

namespace kdyno {
namespace {

std::vector<char*> PointersTo(std::vector<std::string>& words) {
  std::vector<char*> pointers;
  pointers.reserve(words.size() + 1);
  for (std::string& word : words) pointers.push_back(word.data());
  pointers.push_back(nullptr);
  return pointers;
}

std::vector<std::string> EnvironmentFor(const Zygote::Options& options) {
  std::vector<std::string> environment = {
      // A sandbox works in its scratch folder, where its libraries then find one another by name.
      "LD_LIBRARY_PATH=.",
      // Every symbol is bound here, once, and not again after each fork.
      "LD_BIND_NOW=1",
      // A sandbox's large stacks would not fit glibc's cache, and each new thread would map one.
      "GLIBC_TUNABLES=glibc.pthread.stack_cache_size=68719476736"};
  // A vendor's libraries are tested with lazy binding alone, and a GPU's sandboxes are few.
  if (options.profile != SandboxProfile::kCpu) environment.resize(1);
  for (const std::filesystem::path& folder : options.library_folders)
    absl::StrAppend(&environment[0], ":", folder.native());
  environment.insert(environment.end(), options.environment.begin(), options.environment.end());
  return environment;
}

absl::StatusOr<pid_t> Spawn(std::vector<std::string>& command,
                            std::vector<std::string>& environment, int socket) {
  posix_spawn_file_actions_t actions;
  posix_spawnattr_t attributes;
  posix_spawn_file_actions_init(&actions);
  posix_spawnattr_init(&attributes);
  const absl::Cleanup destroy = [&] {
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
  };
  posix_spawn_file_actions_adddup2(&actions, socket, kZygoteSocket);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
  posix_spawn_file_actions_addchdir_np(&actions, "/");

  // In a group of its own, a terminal's Ctrl-C cannot pass for a kernel's crash.
  sigset_t none, all;
  sigemptyset(&none);
  sigfillset(&all);
  posix_spawnattr_setsigmask(&attributes, &none);
  posix_spawnattr_setsigdefault(&attributes, &all);
  posix_spawnattr_setflags(&attributes,
                           POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);

  pid_t pid;
  if (const int error = posix_spawn(&pid, command[0].c_str(), &actions, &attributes,
                                    PointersTo(command).data(), PointersTo(environment).data())) {
    return absl::ErrnoToStatus(error, absl::StrCat("cannot start ", command[0]));
  }
  return pid;
}

}  // namespace

absl::StatusOr<std::unique_ptr<Zygote>> Zygote::Start(const std::filesystem::path& program,
                                                      const Options& options) {
  std::vector<std::string> command = {std::filesystem::absolute(program),
                                      std::string(NameOf(options.profile))};
  command.insert(command.end(), options.library_folders.begin(), options.library_folders.end());
  for (const std::filesystem::path& path : options.readable_paths) {
    std::error_code error;
    command.push_back(std::filesystem::canonical(path, error));
    if (error)
      return absl::InvalidArgumentError(
          absl::StrCat("--allow-read ", path.string(), ": ", error.message()));
  }
  std::unique_ptr<Zygote> zygote(new Zygote(std::move(command), EnvironmentFor(options)));
  const MutexLock lock(zygote->mutex_);
  KDYNO_RETURN_IF_ERROR(zygote->Launch());
  return zygote;
}

Zygote::~Zygote() {
  const MutexLock lock(mutex_);
  Stop();
}

Protections Zygote::protections() const {
  const MutexLock lock(mutex_);
  return protections_;
}

absl::Status Zygote::Launch() {
  KDYNO_ASSIGN_OR_RETURN(auto ends, CreateChannel());
  KDYNO_ASSIGN_OR_RETURN(pid_, Spawn(command_, environment_, ends.second.get()));
  socket_ = std::move(ends.first);
  ends.second.Close();
  if (Receive(socket_.get(), protections_)) return absl::OkStatus();
  Stop();
  return absl::UnavailableError(absl::StrCat(command_[0], " failed to start"));
}

void Zygote::Stop() {
  if (!socket_.valid()) return;
  socket_.Close();
  TEMP_FAILURE_RETRY(waitpid(pid_, nullptr, 0));
}

absl::StatusOr<int> Zygote::Ask(const ZygoteRequest& request, std::span<const int> descriptors) {
  if (int answer; Send(socket_.get(), request, descriptors) && Receive(socket_.get(), answer))
    return answer;
  Stop();
  return absl::UnavailableError("the worker's zygote died");
}

absl::StatusOr<pid_t> Zygote::Fork(
    const std::array<int, ZygoteRequest::kDescriptors>& descriptors) {
  const MutexLock lock(mutex_);
  absl::StatusOr<int> pid = Ask({}, descriptors);
  if (!pid.ok()) {
    KDYNO_RETURN_IF_ERROR(Launch());
    pid = Ask({}, descriptors);
  }
  if (pid.ok() && *pid < 0) return absl::ErrnoToStatus(-*pid, "cannot fork a sandbox");
  return pid;
}

absl::StatusOr<int> Zygote::Reap(pid_t sandbox) {
  const MutexLock lock(mutex_);
  KDYNO_ASSIGN_OR_RETURN(const int status, Ask({ZygoteRequest::kReap, sandbox}, {}));
  if (status < 0) return absl::UnavailableError("the worker's zygote died");
  return status;
}

void Zygote::Discard(pid_t sandbox) {
  const MutexLock lock(mutex_);
  Send(socket_.get(), ZygoteRequest{ZygoteRequest::kDiscard, sandbox});
}

}  // namespace kdyno
