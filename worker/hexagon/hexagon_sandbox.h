#ifndef KDYNO_WORKER_HEXAGON_HEXAGON_SANDBOX_H_
#define KDYNO_WORKER_HEXAGON_HEXAGON_SANDBOX_H_

#include "absl/status/status.h"
#include "worker/sandbox/confinement.h"
#include "worker/sandbox/protocol.h"

namespace kdyno {

// What the agent sends once the sandbox is confined, with these descriptors attached.
struct StartSimulator {
  enum Descriptor : uint8_t { kArena, kMailbox, kSimulator, kDescriptors };
};

// A SandboxMain that becomes the simulator. From then on, the kernel's harness answers the agent.
absl::Status RunHexagonSandbox(SharedBlock& block, int memory_fd, const Confinement& confinement);

}  // namespace kdyno

#endif  // KDYNO_WORKER_HEXAGON_HEXAGON_SANDBOX_H_
