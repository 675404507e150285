#include "worker/sandbox/sandbox_process.h"

#include <sys/mman.h>
#include <unistd.h>

#include <cstdio>

#include "worker/sandbox/channel.h"

namespace kdyno {

void FailSandbox(SharedBlock& block, const absl::Status& error) {
  using enum SandboxReply::Outcome;
  block.error.Set(error.message());
  std::fflush(stdout);
  Send(kSandboxChannel, SandboxReply{.outcome = absl::IsAborted(error) ? kRaised : kRefused});
  _exit(1);
}

void RunSandboxProcess(std::span<const UniqueFd> descriptors, const Confinement& confinement,
                       SandboxMain main) {
  dup2(descriptors[ZygoteRequest::kChannel].get(), kSandboxChannel);
  dup2(descriptors[ZygoteRequest::kOutput].get(), STDOUT_FILENO);
  dup2(STDOUT_FILENO, STDERR_FILENO);
  // So that what a kernel printed before a crash or a hang is not lost.
  std::setvbuf(stdout, nullptr, _IOLBF, 0);

  void* memory = mmap(nullptr, sizeof(SharedBlock), PROT_READ | PROT_WRITE, MAP_SHARED,
                      descriptors[ZygoteRequest::kBlock].get(), 0);
  if (memory == MAP_FAILED) _exit(1);
  SharedBlock& block = *static_cast<SharedBlock*>(memory);
  FailSandbox(block, main(block, descriptors[ZygoteRequest::kArena].get(), confinement));
}

}  // namespace kdyno
