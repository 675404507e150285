#include "core/base/process.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <string_view>
#include <thread>
#include <tuple>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "core/base/file.h"
#include "core/base/pause.h"
#include "core/base/status_macros.h"

namespace kdyno {
namespace {

constexpr size_t kMaxOutputBytes = 64 << 10;
constexpr int kPollMilliseconds = 20;

// Appends what arrives within one poll. Returns false once every writer has closed the pipe.
bool ReadSome(int fd, std::string& output) {
  pollfd request = {.fd = fd, .events = POLLIN};
  if (poll(&request, 1, kPollMilliseconds) <= 0) return true;
  char buffer[1 << 14];
  const ssize_t count = TEMP_FAILURE_RETRY(read(fd, buffer, sizeof buffer));
  if (count <= 0) return false;
  if (output.size() < kMaxOutputBytes) output.append(buffer, count);
  return true;
}

// Leaves it unreaped, so that its group's id cannot be reused before that group is killed.
bool HasExited(pid_t pid) {
  siginfo_t info = {};
  return waitid(P_PID, pid, &info, WEXITED | WNOHANG | WNOWAIT) != 0 || info.si_pid != 0;
}

bool IsProgram(const std::filesystem::path& path) {
  std::error_code error;
  return std::filesystem::is_regular_file(path, error) && access(path.c_str(), X_OK) == 0;
}

std::vector<char*> ArgumentsOf(std::span<const std::string> command) {
  std::vector<char*> arguments;
  for (const std::string& word : command) arguments.push_back(const_cast<char*>(word.c_str()));
  arguments.push_back(nullptr);
  return arguments;
}

// The functions from here to Become run in a child that borrows its parent's memory, so they only
// make system calls. They stand in for posix_spawn, which cannot tie a child's life to its
// parent's.

// Follows the standard three, and tells the parent why the program could not be run.
constexpr int kErrorFd = 3;

bool PlaceDescriptors(const SpawnOptions& options, int& error_fd) {
  // Any of them may now have a number that another is to get.
  const auto lift = [](int fd) { return fcntl(fd, F_DUPFD_CLOEXEC, kErrorFd + 1); };
  error_fd = lift(error_fd);
  const int output = lift(options.output_fd);
  const int input = lift(options.input_fd >= 0 ? options.input_fd : open("/dev/null", O_RDONLY));
  if (dup2(input, STDIN_FILENO) < 0 || dup2(output, STDOUT_FILENO) < 0 ||
      dup2(output, STDERR_FILENO) < 0 || dup3(error_fd, kErrorFd, O_CLOEXEC) < 0) {
    return false;
  }
  error_fd = kErrorFd;
  closefrom(kErrorFd + 1);
  return true;
}

bool SetLifetime(Lifetime lifetime, pid_t parent) {
  if (lifetime == Lifetime::kOwnSession) return setsid() >= 0;
  return prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && getppid() == parent;
}

bool ResetSignals() {
  for (int number = 1; number < NSIG; ++number) signal(number, SIG_DFL);
  sigset_t none;
  sigemptyset(&none);
  return sigprocmask(SIG_SETMASK, &none, nullptr) == 0;
}

[[noreturn]] void Become(char* const* arguments, char* const* variables,
                         const SpawnOptions& options, pid_t parent, int error_fd) {
  if (SetLifetime(options.lifetime, parent) && PlaceDescriptors(options, error_fd) &&
      (options.working_folder.empty() || chdir(options.working_folder.c_str()) == 0) &&
      ResetSignals()) {
    execvpe(arguments[0], arguments, variables);
  }
  const int error = errno;
  std::ignore = write(error_fd, &error, sizeof error);
  _exit(127);
}

}  // namespace

std::optional<std::filesystem::path> FindProgram(std::string_view name) {
  std::vector<std::string_view> folders = {""};
  if (const char* path = std::getenv("PATH"); path != nullptr && !absl::StrContains(name, '/')) {
    folders = absl::StrSplit(path, ':');
  }
  for (const std::string_view folder : folders) {
    std::error_code error;
    std::filesystem::path program =
        std::filesystem::absolute(std::filesystem::path(folder) / name, error);
    if (IsProgram(program)) return program;
  }
  return std::nullopt;
}

absl::StatusOr<Pipe> Pipe::Create() {
  int ends[2];
  if (pipe2(ends, O_CLOEXEC) != 0) return absl::ErrnoToStatus(errno, "cannot create a pipe");
  return Pipe{UniqueFd(ends[0]), UniqueFd(ends[1])};
}

absl::StatusOr<pid_t> Spawn(std::span<const std::string> command, const SpawnOptions& options) {
  const std::vector<char*> arguments = ArgumentsOf(command);
  std::string temp_variable = "TMPDIR=" + options.temp_folder.native();
  std::vector<char*> variables;
  if (!options.temp_folder.empty()) variables.push_back(temp_variable.data());
  for (char** variable = environ; *variable != nullptr; ++variable) {
    if (options.temp_folder.empty() || !std::string_view(*variable).starts_with("TMPDIR=")) {
      variables.push_back(*variable);
    }
  }
  variables.push_back(nullptr);

  KDYNO_ASSIGN_OR_RETURN(Pipe errors, Pipe::Create());
  // None of this process's handlers may run in the child.
  sigset_t all, before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  const pid_t parent = getpid();
  const pid_t pid = vfork();  // NOLINT(bugprone-unsafe-functions): a fork would copy page tables.
  if (pid == 0) Become(arguments.data(), variables.data(), options, parent, errors.writer.get());
  int error = pid < 0 ? errno : 0;
  pthread_sigmask(SIG_SETMASK, &before, nullptr);

  errors.writer.Close();
  if (pid > 0 && TEMP_FAILURE_RETRY(read(errors.reader.get(), &error, sizeof error)) > 0) {
    TEMP_FAILURE_RETRY(waitpid(pid, nullptr, 0));
  }
  if (error != 0) return absl::ErrnoToStatus(error, absl::StrCat("cannot run ", command[0]));
  return pid;
}

absl::Status Exec(std::span<const std::string> command) {
  const std::vector<char*> arguments = ArgumentsOf(command);
  execv(arguments[0], arguments.data());
  const int error = errno;
  return absl::ErrnoToStatus(error, absl::StrCat("cannot run ", command[0]));
}

std::string DescribeExit(int wait_status) {
  if (WIFEXITED(wait_status)) return absl::StrCat("exited with status ", WEXITSTATUS(wait_status));
  return absl::StrCat("ended on a signal (", strsignal(WTERMSIG(wait_status)), ")");
}

absl::StatusOr<Completion> RunToCompletion(std::span<const std::string> command,
                                           std::chrono::duration<double> timeout,
                                           const std::stop_token& stop) {
  // A killed compiler does not remove its temporary files.
  KDYNO_ASSIGN_OR_RETURN(const TempFolder temp, TempFolder::Create());
  KDYNO_ASSIGN_OR_RETURN(Pipe output, Pipe::Create());
  KDYNO_ASSIGN_OR_RETURN(const pid_t pid, Spawn(command, {.output_fd = output.writer.get(),
                                                          .temp_folder = temp.path()}));
  output.writer.Close();
  const auto deadline = std::chrono::steady_clock::now() + timeout;

  // Ends a program that spins, should this process be killed before it can do that itself.
  const auto cpu_seconds = static_cast<rlim_t>(timeout.count()) + 2;
  const rlimit cpu_limit = {cpu_seconds, cpu_seconds};
  prlimit(pid, RLIMIT_CPU, &cpu_limit, nullptr);

  Completion completion = {};
  absl::Status status;
  while (status.ok()) {
    if (!ReadSome(output.reader.get(), completion.output)) {
      if (HasExited(pid)) break;
      std::this_thread::sleep_for(std::chrono::microseconds(200));
    }
    if (stop.stop_requested()) {
      status = Interrupted();
    } else if (std::chrono::steady_clock::now() > deadline) {
      status = absl::DeadlineExceededError(absl::StrCat(command[0], " did not finish in time"));
    }
  }
  kill(-pid, SIGKILL);
  TEMP_FAILURE_RETRY(waitpid(pid, &completion.wait_status, 0));
  KDYNO_RETURN_IF_ERROR(status);
  return completion;
}

}  // namespace kdyno
