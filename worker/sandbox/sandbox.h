#ifndef KDYNO_WORKER_SANDBOX_SANDBOX_H_
#define KDYNO_WORKER_SANDBOX_SANDBOX_H_

#include <sys/types.h>

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "core/base/file.h"
#include "core/base/unique_fd.h"
#include "core/runner/runner.h"
#include "core/runner/tensor_spec.h"
#include "worker/sandbox/channel.h"
#include "worker/sandbox/mapping.h"
#include "worker/sandbox/protocol.h"
#include "worker/sandbox/zygote.h"

namespace kdyno {

// Where sandboxes run.
struct SandboxHost {
  Zygote* zygote;
  // Both absolute.
  std::filesystem::path artifact_folder;
  std::filesystem::path scratch_folder;
};

// The agent's handle on one confined process, for any kind of device. It enforces an input's
// limits, and whatever a kernel does wrong comes back as a CandidateFailure.
class Sandbox {
 public:
  // The kernel on whose behalf the process works.
  struct Terms {
    // `output` must outlive them.
    static Terms For(const RunnerInput& input, std::function<bool()> cancelled,
                     std::string& output);

    std::vector<TensorSpec> tensors;
    double timeout_seconds;
    double grace_seconds = 0;  // For the process's own work, before a kernel is taken to hang.
    int64_t memory_limit;
    int64_t exempt_bytes = 0;  // Resident, but not of the kernel's doing.
    bool is_shared = false;    // With other kernels, so none is to blame if the host kills it.
    // Polled during a wait. True ends it as STATUS_CANCELLED.
    std::function<bool()> cancelled;
    std::string* output;  // Gets the start of what the kernel prints.
    // Takes the wait status of a process that died. By default, its CrashReport tells why.
    std::function<RunnerResult(int)> diagnose;
  };

  // It has no process until Fork. The host's zygote must outlive it.
  static absl::StatusOr<std::unique_ptr<Sandbox>> Create(const SandboxHost& host);

  // Kills the process, and waits for its end.
  ~Sandbox();

  SharedBlock& block() const;
  const std::filesystem::path& folder() const { return scratch_.path(); }
  pid_t pid() const { return pid_; }  // 0 once it has ended.

  bool HasEnded() const;

  // `memory_fd` is for its SandboxMain.
  absl::Status Fork(int memory_fd);
  // No kernel code has run yet, so a failure here is the worker's. Returns the memory that the
  // process reports as resident by then.
  absl::StatusOr<int64_t> AwaitSetUp();

  // If the process has died, the wait for its reply tells how.
  template <typename Request>
  void Ask(const Request& request, std::span<const int> descriptors = {}) {
    Resume();
    Send(channel_.get(), request, descriptors);
  }

  // `activity` is "the load" or "a call". The timeout bounds each of `calls`.
  absl::StatusOr<SandboxReply> AwaitReply(std::string_view activity, const Terms& terms,
                                          int64_t calls = 1);

  // A wait does this now and then. It is for a process whose replies do not tell what it uses.
  absl::Status CheckUsage(const Terms& terms);

  // Stops all its threads until the next request, so that none disturbs another candidate.
  void Pause();

  // As the destructor does, but it keeps the last of what was printed.
  void End(std::string& output);
  // Kills the process without waiting.
  void Discard();

  // Its peak so far, apart from what is exempt.
  int64_t resident_bytes() const { return resident_bytes_; }

 private:
  Sandbox(Zygote& zygote, Mapping block, TempFolder scratch);

  void Resume();
  absl::StatusOr<SandboxReply> ReadReply(const Terms& terms);
  absl::Status CheckMemory(int64_t peak_resident_bytes, const Terms& terms);
  void DrainOutput(std::string& output);
  absl::StatusOr<int> Reap(std::string& output);

  Zygote& zygote_;
  const Mapping block_;
  const TempFolder scratch_;
  UniqueFd channel_;
  UniqueFd output_;
  pid_t pid_ = 0;
  bool paused_ = false;
  int64_t resident_bytes_ = 0;
};

// The failure of a candidate that was cancelled.
absl::Status Cancelled();

}  // namespace kdyno

#endif  // KDYNO_WORKER_SANDBOX_SANDBOX_H_
