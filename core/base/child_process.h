#ifndef KDYNO_CORE_BASE_CHILD_PROCESS_H_
#define KDYNO_CORE_BASE_CHILD_PROCESS_H_

#include <sys/types.h>

#include <memory>
#include <optional>
#include <span>
#include <string>

#include "absl/status/statusor.h"
#include "core/base/process.h"
#include "core/base/unique_fd.h"

namespace kdyno {

// A program that runs beside this one, until destruction. Not thread-safe.
class ChildProcess {
 public:
  struct Exit {
    bool failed;              // It chose an exit status other than 0.
    std::string description;  // How it ended, and its last words.
  };

  // What it prints is passed on to `options.output_fd`, if that is set.
  static absl::StatusOr<std::unique_ptr<ChildProcess>> Start(std::span<const std::string> command,
                                                             SpawnOptions options);

  ChildProcess(const ChildProcess&) = delete;
  ChildProcess& operator=(const ChildProcess&) = delete;
  // Asks it to end, kills it if that takes long, and waits until it is gone.
  ~ChildProcess();

  pid_t pid() const { return pid_; }

  // Never blocks. Call it often, since it also takes what the program prints.
  std::optional<Exit> Poll();

 private:
  ChildProcess(pid_t pid, UniqueFd output, int echo_fd);

  void TakeOutput();

  const pid_t pid_;
  const UniqueFd output_;
  const int echo_fd_;
  std::string last_words_;
  std::optional<Exit> exit_;
};

}  // namespace kdyno

#endif  // KDYNO_CORE_BASE_CHILD_PROCESS_H_
