// kdyno-zygote cpu|cuda|hexagon [READABLE_PATH...]: forks and reaps a worker's sandboxes.
//
// It is a program of its own, with one thread and almost no environment, so that a sandbox inherits
// neither the agent's credentials nor any expected output.
#include <malloc.h>
#include <poll.h>

#include <algorithm>
#include <cstdio>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "worker/cpu/cpu_sandbox.h"
#include "worker/cuda/sandbox/cuda_sandbox.h"
#include "worker/hexagon/hexagon_sandbox.h"
#include "worker/sandbox/channel.h"
#include "worker/sandbox/confinement.h"
#include "worker/sandbox/nursery.h"
#include "worker/sandbox/protocol.h"

namespace kdyno {
namespace {

std::pair<SandboxProfile, SandboxMain> KindNamed(std::string_view name) {
  using enum SandboxProfile;
  if (name == NameOf(kCuda)) return {kCuda, RunCudaSandbox};
  if (name == NameOf(kHexagon)) return {kHexagon, RunHexagonSandbox};
  return {kCpu, RunCpuSandbox};
}

// Ends when the agent does.
void Serve(const Confinement& confinement, SandboxMain main) {
  constexpr int kReapIntervalMs = 5;
  Nursery nursery(confinement, main);
  while (true) {
    nursery.Replenish();
    pollfd agent = {kZygoteSocket, POLLIN, 0};
    if (poll(&agent, 1, nursery.ReapDiscarded() ? kReapIntervalMs : -1) <= 0) continue;

    ZygoteRequest request;
    std::vector<UniqueFd> descriptors;
    if (!Receive(kZygoteSocket, request, &descriptors)) return;
    switch (request.kind) {
      case ZygoteRequest::kLaunch:
        Send(kZygoteSocket, nursery.Launch(descriptors));
        break;
      case ZygoteRequest::kReap:
        Send(kZygoteSocket, nursery.KillAndReap(request.pid));
        break;
      case ZygoteRequest::kDiscard:
        nursery.Discard(request.pid);
        break;
    }
  }
}

}  // namespace
}  // namespace kdyno

int main(int argc, char** argv) {
  const auto [profile, run] = kdyno::KindNamed(argc > 1 ? argv[1] : "");
  const auto confinement = kdyno::Confinement::Prepare(
      profile, std::vector<std::string>(argv + std::min(argc, 2), argv + argc));
  if (!confinement.ok()) {
    std::fprintf(stderr, "kdyno-zygote: %s\n", confinement.status().ToString().c_str());
    return 1;
  }
  if (!kdyno::Send(kdyno::kZygoteSocket, confinement->protections())) {
    std::fputs("kdyno-zygote is a part of `kdyno worker`, which starts it\n", stderr);
    return 2;
  }
  // Otherwise each sandbox would tidy the freed blocks of the filter's compiler anew.
  malloc_trim(0);
  kdyno::Serve(*confinement, run);
}
