#ifndef KDYNO_WORKER_SANDBOX_CRASH_HANDLER_H_
#define KDYNO_WORKER_SANDBOX_CRASH_HANDLER_H_

#include <span>

#include "worker/cpu/loader/symbols.h"
#include "worker/sandbox/guarded_arguments.h"
#include "worker/sandbox/protocol.h"

namespace kdyno {

// What the handler consults. All of it must last as long as the process.
struct CrashContext {
  CrashReport* report;
  GuardedArguments* arguments;  // Null if the tensors are not in this process.
  const Symbols* symbols;
  std::span<const char> stack_guard;
};

// From now on a fatal signal fills the report before it ends the process.
void InstallCrashHandler(const CrashContext& context);

}  // namespace kdyno

#endif  // KDYNO_WORKER_SANDBOX_CRASH_HANDLER_H_
