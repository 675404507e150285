// Which system calls a sandbox can make, enforced by seccomp.
#ifndef KDYNO_WORKER_SANDBOX_SYSTEM_CALL_FILTER_H_
#define KDYNO_WORKER_SANDBOX_SYSTEM_CALL_FILTER_H_

#include <linux/filter.h>
#include <sched.h>

#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "worker/sandbox/protocol.h"

namespace kdyno {

// Allows memory, threads, time and files. For a CPU or its simulator, anything else raises SIGSYS.
//
// NVIDIA does not document its driver's calls, and they vary by release. So for CUDA only what
// reaches the network or another process raises SIGSYS, and the rest fails with ENOSYS.
class SystemCallFilter {
 public:
  // Compiling takes longer than a whole candidate, so the zygote does it once.
  static absl::StatusOr<SystemCallFilter> Compile(SandboxProfile profile);

  static bool Available();

  // Confines every thread of the process.
  absl::Status Enforce() const;

  // As compiled, with a stand-in for the process's id.
  const std::vector<sock_filter>& program() const { return program_; }

 private:
  std::vector<sock_filter> program_;
};

// Moves the calling thread, which the filter lets no ordinary call do.
void SetOwnAffinity(const cpu_set_t& cpus);

// "socket"
std::string SystemCallName(int number, SandboxProfile profile = SandboxProfile::kCpu);

}  // namespace kdyno

#endif  // KDYNO_WORKER_SANDBOX_SYSTEM_CALL_FILTER_H_
