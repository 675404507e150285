// Starting other programs from one that has threads and blocks signals.
#ifndef KDYNO_CORE_BASE_PROCESS_H_
#define KDYNO_CORE_BASE_PROCESS_H_

#include <sys/types.h>

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <stop_token>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "core/base/unique_fd.h"

namespace kdyno {

// As a shell would find it, and absolute, with links unresolved.
std::optional<std::filesystem::path> FindProgram(std::string_view name);

enum class Lifetime : uint8_t {
  kOwnSession,      // In a session and process group of its own, so that Ctrl-C does not reach it.
  kEndsWithThread,  // Killed when the thread that started it ends, in whatever way.
};

// A program inherits no descriptor but those named here.
struct SpawnOptions {
  // Becomes its standard output and error.
  int output_fd = -1;
  // Becomes its standard input. Default: it reads nothing.
  int input_fd = -1;
  // Default: this process's.
  std::filesystem::path working_folder;
  // If set, its $TMPDIR.
  std::filesystem::path temp_folder;
  Lifetime lifetime = Lifetime::kOwnSession;
};

// Starts a program, found on $PATH. The caller reaps it.
absl::StatusOr<pid_t> Spawn(std::span<const std::string> command, const SpawnOptions& options);

// Runs the program at `command[0]` in place of this one, so it returns only an error.
absl::Status Exec(std::span<const std::string> command);

// "exited with status 1", for a status of waitpid.
std::string DescribeExit(int wait_status);

// Neither end survives an exec.
struct Pipe {
  static absl::StatusOr<Pipe> Create();

  UniqueFd reader;
  UniqueFd writer;
};

struct Completion {
  int wait_status;     // Zero on success.
  std::string output;  // The start of its standard output and error.
};

// Runs a program on the calling thread's cores. Whatever the outcome, nothing is left of its
// process group. DeadlineExceeded after `timeout`, and Cancelled on `stop`.
absl::StatusOr<Completion> RunToCompletion(std::span<const std::string> command,
                                           std::chrono::duration<double> timeout,
                                           const std::stop_token& stop = {});

}  // namespace kdyno

#endif  // KDYNO_CORE_BASE_PROCESS_H_
