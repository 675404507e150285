#include "worker/sandbox/diagnosis.h"

#include <cxxabi.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <memory>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "core/base/text.h"
#include "core/runner/result.h"
#include "worker/sandbox/system_call_filter.h"

namespace kdyno {
namespace {

constexpr char kRules[] =
    ": a kernel may use memory, threads and its scratch folder, but no network and no other "
    "process";

std::string Demangle(std::string_view symbol) {
  std::string name(symbol);
  if (!name.starts_with("_Z")) return name;
  const std::unique_ptr<char, void (*)(void*)> readable(
      abi::__cxa_demangle(name.c_str(), nullptr, nullptr, nullptr), std::free);
  return readable ? readable.get() : name;
}

// " in memcpy, called from kernel"
std::string Whereabouts(const CrashReport& report) {
  std::string text;
  if (!report.function.view().empty()) text = " in " + Demangle(report.function.view());
  if (!report.caller.view().empty()) text += ", called from " + Demangle(report.caller.view());
  return text;
}

std::string SignalName(int signal) {
  const char* name = sigabbrev_np(signal);
  return name != nullptr ? absl::StrCat("SIG", name) : absl::StrCat("signal ", signal);
}

std::string_view MeaningOf(int signal) {
  switch (signal) {
    case SIGSEGV:
      return ": an invalid address, a misaligned vector access, or a thread's stack overflow";
    case SIGILL:
      return ": a trap, or an instruction that this CPU lacks; check --target and --cflags";
    case SIGTRAP:
      return ": a trap or a breakpoint, as __builtin_trap is on AArch64";
    case SIGFPE:
      return ": an integer division by zero, or one that overflows";
    case SIGABRT:
      return ": it aborted, as after a failed assertion or an uncaught exception";
    case SIGXFSZ:
      return ": it wrote a file of over 256 MiB";
    case SIGKILL:
      return ": it was killed, perhaps because the machine ran out of memory";
    default:
      return "";
  }
}

RunnerResult DiagnoseBadAccess(const CrashReport& report, std::span<const TensorSpec> tensors) {
  const std::string crash = absl::StrCat("SIGSEGV", Whereabouts(report), ": ");
  if (report.overflowed_stack_bytes > 0) {
    return FailedResult(v1::STATUS_CRASH, absl::StrCat(crash, "it overflowed its stack of ",
                                                       FormatBytes(report.overflowed_stack_bytes)));
  }
  const std::string_view access = report.is_write > 0    ? "wrote"
                                  : report.is_write == 0 ? "read"
                                                         : "read or wrote";
  const auto tensor = std::ranges::find(tensors, report.argument, &TensorSpec::argument);
  if (tensor == tensors.end()) {
    const bool is_null = report.address >= 0 && report.address < 1 << 20;
    return FailedResult(
        v1::STATUS_CRASH,
        absl::StrCat(
            crash, "it ", access, " at 0x", absl::Hex(report.address),
            is_null ? ", through a null pointer or an argument that it was not given" : ""));
  }
  return FailedResult(
      report.is_write > 0 ? v1::STATUS_BAD_WRITE : v1::STATUS_CRASH,
      absl::StrCat(crash, "it ", access, " ", DescribeStrayAccess(*tensor, report.address)));
}

}  // namespace

std::string DescribeStrayAccess(const TensorSpec& tensor, int64_t offset) {
  const DtypeInfo& info = InfoOf(tensor.dtype);
  const auto size = static_cast<int64_t>(info.size);
  const int64_t element = offset / size - (offset % size < 0 ? 1 : 0);
  return absl::StrCat(offset < 0 ? "before the start" : "past the end", " of argument ",
                      tensor.argument, ", at element ", element, " of ", info.name, ":",
                      absl::StrJoin(tensor.shape, "x"),
                      "; check its bounds, and the shape and dtype that it was given");
}

RunnerResult ForbiddenCall(std::string_view caller, std::string_view system_call) {
  return FailedResult(v1::STATUS_FORBIDDEN,
                      absl::StrCat(caller.empty() ? "it" : Demangle(caller),
                                   " made the system call ", system_call, kRules));
}

RunnerResult DiagnoseDeath(int wait_status, const CrashReport& report,
                           std::span<const TensorSpec> tensors) {
  if (report.signal == SIGSYS) {
    const std::string_view caller =
        report.caller.view().empty() ? report.function.view() : report.caller.view();
    return ForbiddenCall(caller, SystemCallName(report.system_call));
  }
  if (report.signal != 0 && report.has_address) return DiagnoseBadAccess(report, tensors);
  if (report.signal == 0 && WIFEXITED(wait_status)) {
    return FailedResult(v1::STATUS_CRASH, absl::StrCat("it called exit(", WEXITSTATUS(wait_status),
                                                       "): a kernel must return"));
  }
  const int signal = report.signal != 0 ? report.signal : WTERMSIG(wait_status);
  if (signal == SIGSYS) {
    return FailedResult(
        v1::STATUS_FORBIDDEN,
        absl::StrCat("it made a forbidden system call with signals blocked, as system, popen "
                     "and posix_spawn do to start a process",
                     kRules));
  }
  return FailedResult(v1::STATUS_CRASH,
                      absl::StrCat(SignalName(signal), Whereabouts(report), MeaningOf(signal)));
}

}  // namespace kdyno
