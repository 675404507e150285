#ifndef KDYNO_WORKER_SANDBOX_CONFINEMENT_H_
#define KDYNO_WORKER_SANDBOX_CONFINEMENT_H_

#include <span>
#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "worker/sandbox/file_access.h"
#include "worker/sandbox/protocol.h"
#include "worker/sandbox/system_call_filter.h"

namespace kdyno {

// All that stands between a kernel and its host. The zygote prepares it, and each sandbox enters.
class Confinement {
 public:
  static absl::StatusOr<Confinement> Prepare(SandboxProfile profile,
                                             std::span<const std::string> readable_paths);

  // What is missing here is skipped. The agent decides whether that will do.
  const Protections& protections() const { return protections_; }

  // A sandbox takes these three steps in turn, the first two while it has one thread.
  static absl::Status MoveIn(const SharedBlock& block);
  // It also limits resources, drops privileges, and closes descriptors above `highest_fd_to_keep`.
  absl::Status LimitFiles(const SharedBlock& block, int highest_fd_to_keep) const;
  absl::Status LimitSystemCalls() const;

 private:
  Confinement(SandboxProfile profile, FileAccess files, SystemCallFilter system_calls);

  SandboxProfile profile_;
  FileAccess files_;
  SystemCallFilter system_calls_;
  Protections protections_;
};

}  // namespace kdyno

#endif  // KDYNO_WORKER_SANDBOX_CONFINEMENT_H_
