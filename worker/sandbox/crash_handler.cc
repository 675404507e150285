#include "worker/sandbox/crash_handler.h"

#include <dlfcn.h>
#include <ucontext.h>
#include <unistd.h>
#include <unwind.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <csignal>
#include <cstring>
#include <optional>
#include <string_view>

#include "worker/sandbox/fault.h"

namespace kdyno {
namespace {

// A signal handler takes no context of its own.
CrashContext context;
std::atomic_flag reporting;
alignas(64) std::array<char, 256 << 10> handler_stack;

// A kernel may carry its own copy of the C++ runtime.
bool IsRuntime(std::string_view symbol) {
  return std::ranges::any_of(
      std::array{"__cxa_", "_ZSt", "_ZNSt", "_ZNKSt", "_ZN9__gnu_cxx", "_ZN10__cxxabiv1"},
      [&](const char* prefix) { return symbol.starts_with(prefix); });
}

_Unwind_Reason_Code FindKernelFrame(_Unwind_Context* frame, void* frames_left) {
  const Symbol* function = context.symbols->FunctionAt(_Unwind_GetIP(frame) - 1);
  if (function != nullptr && !IsRuntime(function->name)) {
    context.report->caller.Set(function->name);
    return _URC_END_OF_STACK;
  }
  return --*static_cast<int*>(frames_left) > 0 ? _URC_NO_REASON : _URC_END_OF_STACK;
}

// None of this is promised to be safe in a handler. It comes last, so the report loses only names
// if it faults.
void NameFunctions(uintptr_t instruction) {
  if (const Symbol* function = context.symbols->FunctionAt(instruction)) {
    context.report->function.Set(function->name);
    return;
  }
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  if (Dl_info library; dladdr(reinterpret_cast<void*>(instruction), &library) != 0) {
    context.report->function.Set(library.dli_sname != nullptr ? library.dli_sname
                                                              : basename(library.dli_fname));
  }
  int frames_left = 64;
  _Unwind_Backtrace(FindKernelFrame, &frames_left);
}

void OnFatalSignal(int signal, siginfo_t* info, void* signal_context) {
  const ucontext_t& state = *static_cast<ucontext_t*>(signal_context);
  const std::optional<bool> is_write = WasWrite(state);
  const auto* address = static_cast<const char*>(info->si_addr);
  GuardedArguments* const arguments = context.arguments;
  const bool has_address =
      signal == SIGSEGV && (info->si_code == SEGV_MAPERR || info->si_code == SEGV_ACCERR);
  // A watched tensor can still be read, so a fault there that is of no known kind is a store.
  if (has_address && is_write != false && arguments != nullptr && arguments->NoteStore(address))
    return;

  // Of several threads that fault, the first reports.
  while (reporting.test_and_set()) pause();
  CrashReport& report = *context.report;
  report.signal = signal;
  report.system_call = signal == SIGSYS ? info->si_syscall : 0;
  report.has_address = has_address;
  if (has_address) {
    const std::optional<GuardedArguments::GuardHit> hit =
        arguments != nullptr ? arguments->FindGuard(address) : std::nullopt;
    const std::span<const char> guard = context.stack_guard;
    report.is_write = is_write ? int32_t{*is_write} : -1;
    const bool overflowed = address >= guard.data() && address < guard.data() + guard.size();
    // The guard is as large as the stack.
    report.overflowed_stack_bytes = overflowed ? static_cast<int32_t>(guard.size()) : 0;
    report.argument = hit ? hit->argument : -1;
    report.address = hit ? hit->offset : reinterpret_cast<intptr_t>(address);
  }
  // After a call through a bad pointer, only the return address tells where it came from.
  const uintptr_t instruction = FaultingInstruction(state);
  const bool jumped_nowhere = has_address && instruction == reinterpret_cast<uintptr_t>(address);
  NameFunctions(jumped_nowhere ? ReturnAddress(state) - 1 : instruction);
  _exit(1);
}

}  // namespace

void InstallCrashHandler(const CrashContext& crash_context) {
  context = crash_context;
  const stack_t stack = {.ss_sp = handler_stack.data(), .ss_size = handler_stack.size()};
  sigaltstack(&stack, nullptr);
  struct sigaction action = {};
  action.sa_sigaction = OnFatalSignal;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK;
  sigfillset(&action.sa_mask);
  for (const int signal : {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGTRAP, SIGSYS, SIGXFSZ}) {
    sigaction(signal, &action, nullptr);
  }
}

}  // namespace kdyno
