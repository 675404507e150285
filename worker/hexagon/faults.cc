#include "worker/hexagon/faults.h"

#include <sys/wait.h>

#include <csignal>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "core/base/text.h"
#include "core/runner/result.h"
#include "worker/sandbox/diagnosis.h"
#include "worker/sandbox/system_call_filter.h"

namespace kdyno {

RunnerResult DiagnoseFault(const HexagonMailbox& mailbox, const HexagonProgram& program,
                           const AddressSpace& addresses, std::span<const TensorSpec> tensors) {
  const HexagonFault fault = mailbox.fault;
  if (mailbox.heap_ran_out != 0) {
    return FailedResult(
        v1::STATUS_OUT_OF_MEMORY,
        absl::StrCat("it used up the simulator's heap of ", FormatBytes(kHexagonHeapBytes),
                     ", which --memory cannot raise: free what it allocates"));
  }
  // Hexagon numbers its signals as this machine does.
  CrashReport report = {.signal = static_cast<int32_t>(fault.signal)};
  if (report.signal == SIGSYS) {
    return ForbiddenCall(
        program.FunctionAt(fault.instruction - 1),
        SystemCallName(static_cast<int>(fault.system_call), SandboxProfile::kHexagon));
  }

  const std::string_view function = program.FunctionAt(fault.instruction);
  const std::string_view caller = program.FunctionAt(fault.return_address - 1);
  // It is QEMU that aborts, on an instruction that it cannot decode.
  if (report.signal == SIGABRT && !program.IsSupplied(function)) report.signal = SIGILL;
  report.function.Set(function);
  if ((function.empty() || program.IsSupplied(function)) && !program.IsSupplied(caller)) {
    report.caller.Set(caller);
  }
  if (report.signal == SIGSEGV) {
    const uint32_t offset = fault.address - mailbox.reserved;
    const std::optional<AddressSpace::GuardHit> hit = addresses.FindGuard(offset);
    report.has_address = true;
    report.is_write = fault.is_write;
    report.overflowed_stack_bytes = addresses.IsBelowStack(offset) ? kHexagonStackBytes : 0;
    report.argument = hit ? hit->argument : -1;
    report.address = hit ? hit->offset : fault.address;
  }
  return DiagnoseDeath(0, report, tensors);
}

RunnerResult DiagnoseEnd(int wait_status, const HexagonMailbox& mailbox, std::string_view output) {
  if (mailbox.reserved == 0 && WIFEXITED(wait_status)) {
    return FailedResult(v1::STATUS_LOAD_ERROR,
                        "the simulator cannot load it: its static data may be too large");
  }
  // For these QEMU raises no signal in the kernel, and ends with a complaint.
  const bool is_illegal =
      absl::StrContains(output, WIFEXITED(wait_status) ? "CPU exception" : "hexagon/decode.c");
  return DiagnoseDeath(wait_status, {.signal = is_illegal ? SIGILL : 0}, {});
}

}  // namespace kdyno
