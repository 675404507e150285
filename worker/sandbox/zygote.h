#ifndef KDYNO_WORKER_SANDBOX_ZYGOTE_H_
#define KDYNO_WORKER_SANDBOX_ZYGOTE_H_

#include <sys/types.h>

#include <array>
#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "core/base/mutex.h"
#include "core/base/unique_fd.h"
#include "worker/sandbox/protocol.h"

namespace kdyno {

// The agent's handle on kdyno-zygote, which it starts again if it dies. Thread-safe.
class Zygote {
 public:
  struct Options {
    SandboxProfile profile = SandboxProfile::kCpu;
    std::vector<std::filesystem::path> readable_paths;
    // Searched for libraries, and so also readable.
    std::vector<std::filesystem::path> library_folders;
    std::vector<std::string> environment;  // As NAME=VALUE.
  };

  static absl::StatusOr<std::unique_ptr<Zygote>> Start(const std::filesystem::path& program,
                                                       const Options& options);

  // Ends the zygote and every sandbox.
  ~Zygote();

  Protections protections() const;

  absl::StatusOr<pid_t> Fork(const std::array<int, ZygoteRequest::kDescriptors>& descriptors);

  // Kills the sandbox if it still lives, and returns its wait status. Fails if it died with an
  // earlier zygote.
  absl::StatusOr<int> Reap(pid_t sandbox);

  // Kills the sandbox without waiting for its end.
  void Discard(pid_t sandbox);

 private:
  Zygote(std::vector<std::string> command, std::vector<std::string> environment)
      : command_(std::move(command)), environment_(std::move(environment)) {}

  absl::Status Launch() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void Stop() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  absl::StatusOr<int> Ask(const ZygoteRequest& request, std::span<const int> descriptors)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  std::vector<std::string> command_;
  std::vector<std::string> environment_;
  mutable Mutex mutex_;
  pid_t pid_ ABSL_GUARDED_BY(mutex_) = 0;
  UniqueFd socket_ ABSL_GUARDED_BY(mutex_);
  Protections protections_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace kdyno

#endif  // KDYNO_WORKER_SANDBOX_ZYGOTE_H_
