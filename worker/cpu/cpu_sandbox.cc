#include "worker/cpu/cpu_sandbox.h"

#include <pthread.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "core/base/random.h"
#include "core/base/status_macros.h"
#include "worker/cpu/loader/load_kernel.h"
#include "worker/sandbox/call_timer.h"
#include "worker/sandbox/channel.h"
#include "worker/sandbox/crash_handler.h"
#include "worker/sandbox/guarded_arguments.h"
#include "worker/sandbox/protocol.h"
#include "worker/sandbox/sandbox_process.h"
#include "worker/sandbox/system_call_filter.h"

namespace kdyno {
namespace {

// Only the pages that a kernel touches count as its memory.
constexpr size_t kStackSize = size_t{1} << 30;
constexpr size_t kThreadStackSize = size_t{256} << 20;

// A fork keeps the zygote's addresses. Returns how far to move the stack.
size_t ShuffleLayout(uint64_t seed) {
  if (seed == 0) return 0;
  Random random(seed);
  std::ignore =
      mmap(nullptr, (1 + random.Bits() % 256) << 16, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  static void* volatile heap_padding [[maybe_unused]] = std::malloc(4096 + random.Bits() % 64 * 64);
  return random.Bits() % 64 * 64;
}

void EnlargeThreadStacks() {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, kThreadStackSize);
  pthread_setattr_default_np(&attributes);
  setenv("OMP_STACKSIZE", (std::to_string(kThreadStackSize) + "B").c_str(),
         1);  // NOLINT(concurrency-mt-unsafe)
}

// The worker's own stack limit may be small, and cannot be raised after an exec.
[[noreturn]] void RunOnStack(std::span<char> stack, std::function<void()> function) {
  static std::function<void()> body;
  body = std::move(function);
  ucontext_t context;
  getcontext(&context);
  context.uc_stack = {.ss_sp = stack.data(), .ss_size = stack.size()};
  context.uc_link = nullptr;
  makecontext(&context, +[] { body(); }, 0);
  setcontext(&context);
  _exit(1);
}

absl::Status Serve(SharedBlock& block, GuardedArguments& arguments, Symbols& symbols) {
  const cpu_set_t cpus = block.cpus;
  KernelFiles files = {.kernel = kKernelLink};
  for (size_t i = 0; i < block.library_count; ++i)
    files.libraries.emplace_back(block.libraries[i].view());
  KDYNO_ASSIGN_OR_RETURN(const std::unique_ptr<Kernel> kernel,
                         LoadKernel(files, std::string(block.entry.view()), arguments.ForKernel(),
                                    CPU_COUNT(&cpus), symbols));
  SandboxReply reply = {.peak_resident_bytes = PeakResidentBytes()};
  CallTimer timer(*kernel, arguments, block.calls_done);
  for (CallRequest request; Send(kSandboxChannel, reply) && Receive(kSandboxChannel, request);) {
    // The agent woke this thread on the first core. Threads that it starts must get all of them.
    if (CPU_COUNT(&cpus) > 1) SetOwnAffinity(cpus);
    absl::StatusOr<SandboxReply> timed = timer.Run(request);
    if (!timed.ok()) FailSandbox(block, timed.status());
    reply = *timed;
    std::fflush(stdout);
  }
  _exit(0);
}

}  // namespace

absl::Status RunCpuSandbox(SharedBlock& block, int arena_fd, const Confinement& confinement) {
  if (sched_setaffinity(0, sizeof block.cpus, &block.cpus) != 0) {
    return absl::ErrnoToStatus(errno, "cannot move to the leased cores");
  }
  KDYNO_ASSIGN_OR_RETURN(const std::unique_ptr<GuardedArguments> arguments,
                         GuardedArguments::Map(block, arena_fd));
  // The guard is as large as the stack, so that no frame that could fit jumps over it.
  KDYNO_ASSIGN_OR_RETURN(const std::span<char> reserved, ReserveAddresses(2 * kStackSize));
  const std::span<char> stack = reserved.last(kStackSize);
  if (mprotect(stack.data(), stack.size(), PROT_READ | PROT_WRITE) != 0) {
    return absl::ErrnoToStatus(errno, "cannot map a stack");
  }
  EnlargeThreadStacks();
  Symbols symbols;
  InstallCrashHandler({&block.crash, arguments.get(), &symbols, reserved.first(kStackSize)});
  KDYNO_RETURN_IF_ERROR(Confinement::MoveIn(block));
  KDYNO_RETURN_IF_ERROR(confinement.LimitFiles(block, kSandboxChannel));
  KDYNO_RETURN_IF_ERROR(confinement.LimitSystemCalls());

  Send(kSandboxChannel, SandboxReply{});
  RunOnStack(stack.first(kStackSize - ShuffleLayout(block.layout_seed)),
             [&] { FailSandbox(block, Serve(block, *arguments, symbols)); });
}

}  // namespace kdyno
