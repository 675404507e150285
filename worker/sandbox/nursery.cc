#include "worker/sandbox/nursery.h"

#include <sched.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <utility>
#include <vector>

#include "worker/sandbox/channel.h"
#include "worker/sandbox/protocol.h"

namespace kdyno {
namespace {

[[noreturn]] void AwaitLaunch(pid_t zygote, int socket, const Confinement& confinement,
                              SandboxMain main) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  prctl(PR_SET_NAME, "kdyno-sandbox");
  ZygoteRequest request;
  std::vector<UniqueFd> descriptors;
  if (getppid() != zygote || !Receive(socket, request, &descriptors) ||
      descriptors.size() != ZygoteRequest::kDescriptors) {
    _exit(1);
  }
  RunSandboxProcess(descriptors, confinement, main);
}

}  // namespace

Nursery::~Nursery() {
  living_.merge(discarded_);
  while (!living_.empty()) KillAndReap(*living_.begin());
}

void Nursery::Replenish() {
  if (spare_ != 0) return;
  auto channel = CreateChannel();
  const pid_t zygote = getpid();
  const pid_t pid = channel.ok() ? fork() : -1;
  if (pid < 0) return;
  if (pid == 0) AwaitLaunch(zygote, channel->second.get(), confinement_, main_);
  living_.insert(pid);
  spare_ = pid;
  to_spare_ = std::move(channel->first);
}

pid_t Nursery::Launch(std::span<const UniqueFd> descriptors) {
  std::vector<int> numbers;
  for (const UniqueFd& descriptor : descriptors) numbers.push_back(descriptor.get());
  // Twice, in case the spare was killed while it waited.
  for (int tries = 0; tries < 2; ++tries) {
    Replenish();
    if (spare_ == 0) return -errno;
    const UniqueFd socket = std::move(to_spare_);
    const pid_t pid = std::exchange(spare_, 0);
    if (Send(socket.get(), ZygoteRequest{}, numbers)) return pid;
    KillAndReap(pid);
  }
  return -ECHILD;
}

int Nursery::KillAndReap(pid_t sandbox) {
  if (living_.erase(sandbox) == 0) return -ECHILD;
  int status = 0;
  kill(sandbox, SIGKILL);
  TEMP_FAILURE_RETRY(waitpid(sandbox, &status, 0));
  return status;
}

void Nursery::Discard(pid_t sandbox) {
  if (living_.erase(sandbox) == 0) return;
  // So that it can exit on an idle core, and not on the one that is timing the next candidate.
  if (cpu_set_t cpus; sched_getaffinity(0, sizeof cpus, &cpus) == 0)
    sched_setaffinity(sandbox, sizeof cpus, &cpus);
  kill(sandbox, SIGKILL);
  discarded_.insert(sandbox);
}

bool Nursery::ReapDiscarded() {
  std::erase_if(discarded_, [](pid_t pid) { return waitpid(pid, nullptr, WNOHANG) != 0; });
  return !discarded_.empty();
}

}  // namespace kdyno
