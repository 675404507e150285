#ifndef KDYNO_WORKER_SANDBOX_SANDBOX_PROCESS_H_
#define KDYNO_WORKER_SANDBOX_SANDBOX_PROCESS_H_

#include <span>

#include "core/base/unique_fd.h"
#include "worker/sandbox/confinement.h"

namespace kdyno {

// To the agent. It takes the place of the zygote's socket, which a sandbox must not have.
inline constexpr int kSandboxChannel = kZygoteSocket;

// The sandbox of one kind of device: it confines itself, says so, and serves the agent until it is
// killed. It returns only if it cannot be set up, which is no fault of a kernel's.
using SandboxMain = absl::Status (*)(SharedBlock& block, int memory_fd,
                                     const Confinement& confinement);

// The life of a sandbox, from the fork on. `descriptors` are those of its ZygoteRequest.
[[noreturn]] void RunSandboxProcess(std::span<const UniqueFd> descriptors,
                                    const Confinement& confinement, SandboxMain main);

// Tells the agent, and exits.
[[noreturn]] void FailSandbox(SharedBlock& block, const absl::Status& error);

}  // namespace kdyno

#endif  // KDYNO_WORKER_SANDBOX_SANDBOX_PROCESS_H_
