// What a signal's context says about the fault that raised it, on each architecture.
#ifndef KDYNO_WORKER_SANDBOX_FAULT_H_
#define KDYNO_WORKER_SANDBOX_FAULT_H_

#include <ucontext.h>

#include <cstdint>
#include <optional>

namespace kdyno {

// All three are safe in a signal handler.
uintptr_t FaultingInstruction(const ucontext_t& state);

// Right only if the fault came at a function's first instruction.
uintptr_t ReturnAddress(const ucontext_t& state);

// For a bad memory access. Nothing, if the context does not say.
std::optional<bool> WasWrite(const ucontext_t& state);

}  // namespace kdyno

#endif  // KDYNO_WORKER_SANDBOX_FAULT_H_
