#include "worker/hexagon/hexagon_sandbox.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <vector>

#include "core/base/status_macros.h"
#include "core/hexagon/harness/mailbox.h"
#include "worker/sandbox/channel.h"
#include "worker/sandbox/sandbox_process.h"

namespace kdyno {

static_assert(kHexagonChannel == kSandboxChannel);

absl::Status RunHexagonSandbox(SharedBlock& block, int /*memory_fd*/,
                               const Confinement& confinement) {
  if (sched_setaffinity(0, sizeof block.cpus, &block.cpus) != 0) {
    return absl::ErrnoToStatus(errno, "cannot move to the leased core");
  }
  KDYNO_RETURN_IF_ERROR(Confinement::MoveIn(block));
  KDYNO_RETURN_IF_ERROR(confinement.LimitFiles(block, kSandboxChannel));
  KDYNO_RETURN_IF_ERROR(confinement.LimitSystemCalls());
  Send(kSandboxChannel, SandboxReply{});

  StartSimulator request;
  std::vector<UniqueFd> descriptors;
  if (!Receive(kSandboxChannel, request, &descriptors) ||
      descriptors.size() != StartSimulator::kDescriptors) {
    _exit(1);
  }
  // Each took the lowest number that was free, which is where the harness looks for it.
  KDYNO_RET_CHECK(descriptors[StartSimulator::kArena].get() == kHexagonArena &&
                  descriptors[StartSimulator::kMailbox].get() == kHexagonMailbox);
  dup3(descriptors[StartSimulator::kSimulator].get(), kSimulatorDescriptor, O_CLOEXEC);
  descriptors.pop_back();
  const char* const arguments[] = {"qemu-hexagon", kKernelLink, nullptr};
  const char* const no_environment[] = {nullptr};
  syscall(SYS_execveat, kSimulatorDescriptor, "", arguments, no_environment, AT_EMPTY_PATH);
  block.error.Set(absl::ErrnoToStatus(errno, "cannot start the simulator").message());
  Send(kSandboxChannel, SandboxReply{.outcome = SandboxReply::Outcome::kBroken});
  _exit(1);
}

}  // namespace kdyno
