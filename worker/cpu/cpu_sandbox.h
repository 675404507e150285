#ifndef KDYNO_WORKER_CPU_CPU_SANDBOX_H_
#define KDYNO_WORKER_CPU_CPU_SANDBOX_H_

#include "absl/status/status.h"
#include "worker/sandbox/confinement.h"
#include "worker/sandbox/protocol.h"

namespace kdyno {

// A SandboxMain: it loads one kernel, and calls it on the tensors of the arena.
absl::Status RunCpuSandbox(SharedBlock& block, int arena_fd, const Confinement& confinement);

}  // namespace kdyno

#endif  // KDYNO_WORKER_CPU_CPU_SANDBOX_H_
