// Linux on Hexagon, as QEMU presents it.
#ifndef KDYNO_CORE_HEXAGON_LIBRARY_SYSTEM_CALL_H_
#define KDYNO_CORE_HEXAGON_LIBRARY_SYSTEM_CALL_H_

#include <stdint.h>

enum {
  kRead = 63,
  kWrite = 64,
  kExit = 94,
  kSetTimer = 103,
  kKill = 129,
  kSetSignalStack = 132,
  kSetSignalAction = 134,
  kGetPid = 172,
  kMap = 222,
  kProtect = 226,
};

// These are inlined, so that a function which raises a signal still holds its caller's address.
__attribute__((always_inline)) static inline long SystemCall(long number, const long arguments[6]) {
  register long r0 __asm__("r0") = arguments[0];
  register long r1 __asm__("r1") = arguments[1];
  register long r2 __asm__("r2") = arguments[2];
  register long r3 __asm__("r3") = arguments[3];
  register long r4 __asm__("r4") = arguments[4];
  register long r5 __asm__("r5") = arguments[5];
  register long r6 __asm__("r6") = number;
  __asm__ volatile("trap0(#1)"
                   : "+r"(r0)
                   : "r"(r1), "r"(r2), "r"(r3), "r"(r4), "r"(r5), "r"(r6)
                   : "memory");
  return r0;
}
#define SYSTEM_CALL(number, ...) SystemCall(number, (const long[6]){__VA_ARGS__})

__attribute__((always_inline)) static inline long Raise(int signal) {
  return SYSTEM_CALL(kKill, SYSTEM_CALL(kGetPid, 0), signal);
}

struct SignalAction {
  uintptr_t handler;
  uint32_t flags;
  uint32_t blocked[3];  // Two words, which some releases of QEMU expect one word later.
};

static inline long SetSignalAction(int signal, const struct SignalAction* action,
                                   struct SignalAction* old) {
  return SYSTEM_CALL(kSetSignalAction, signal, (long)action, (long)old, sizeof(uint64_t));
}

#endif  // KDYNO_CORE_HEXAGON_LIBRARY_SYSTEM_CALL_H_
