#ifndef KDYNO_WORKER_SANDBOX_NURSERY_H_
#define KDYNO_WORKER_SANDBOX_NURSERY_H_

#include <sys/types.h>

#include <set>
#include <span>

#include "core/base/unique_fd.h"
#include "worker/sandbox/confinement.h"
#include "worker/sandbox/sandbox_process.h"

namespace kdyno {

// The zygote's children. A fork and an exit each take about as long as all else that a small
// candidate needs, so both are kept out of the agent's way.
class Nursery {
 public:
  // `confinement` must outlive it.
  Nursery(const Confinement& confinement, SandboxMain main)
      : confinement_(confinement), main_(main) {}

  // Kills and reaps them all.
  ~Nursery();

  // Forks the next sandbox ahead of its request, unless that is done.
  void Replenish();

  // Returns the sandbox's pid, or -errno.
  pid_t Launch(std::span<const UniqueFd> descriptors);

  // Returns the wait status, or -errno.
  int KillAndReap(pid_t sandbox);

  // Kills without waiting. ReapDiscarded collects those that have ended, and tells if any is left.
  void Discard(pid_t sandbox);
  bool ReapDiscarded();

 private:
  const Confinement& confinement_;
  const SandboxMain main_;
  std::set<pid_t> living_;
  std::set<pid_t> discarded_;
  pid_t spare_ = 0;
  UniqueFd to_spare_;
};

}  // namespace kdyno

#endif  // KDYNO_WORKER_SANDBOX_NURSERY_H_
