#include "worker/sandbox/fault.h"

#include <csignal>
#include <cstddef>

namespace kdyno {

#ifdef __x86_64__

uintptr_t FaultingInstruction(const ucontext_t& state) { return state.uc_mcontext.gregs[REG_RIP]; }

uintptr_t ReturnAddress(const ucontext_t& state) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  return *reinterpret_cast<const uintptr_t*>(state.uc_mcontext.gregs[REG_RSP]);
}

std::optional<bool> WasWrite(const ucontext_t& state) {
  constexpr greg_t kWriteBit = 2;
  return (state.uc_mcontext.gregs[REG_ERR] & kWriteBit) != 0;
}

#elif defined(__aarch64__)

uintptr_t FaultingInstruction(const ucontext_t& state) { return state.uc_mcontext.pc; }

uintptr_t ReturnAddress(const ucontext_t& state) {
  constexpr int kLinkRegister = 30;
  return state.uc_mcontext.regs[kLinkRegister];
}

// The exception's syndrome is one of the records that follow the general registers.
std::optional<bool> WasWrite(const ucontext_t& state) {
  constexpr uint64_t kDataAbort = 0x24;
  constexpr uint64_t kWriteBit = 1 << 6;
  constexpr uint64_t kCacheMaintenanceBit = 1 << 8;  // It sets the other, though nothing is stored.
  const auto& records = state.uc_mcontext.__reserved;
  for (size_t offset = 0; offset + sizeof(esr_context) <= sizeof records;) {
    const auto& record = *reinterpret_cast<const esr_context*>(&records[offset]);
    if (record.head.magic == ESR_MAGIC) {
      return (record.esr >> 26 & 0x3f) == kDataAbort &&
             (record.esr & (kWriteBit | kCacheMaintenanceBit)) == kWriteBit;
    }
    if (record.head.size == 0) break;
    offset += record.head.size;
  }
  return std::nullopt;
}

#else
#error "This architecture's signal context is not known."
#endif

}  // namespace kdyno
