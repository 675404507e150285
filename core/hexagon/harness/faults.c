#include <signal.h>
#include <stdlib.h>

#include "core/hexagon/harness/harness.h"
#include "core/hexagon/library/system_call.h"

enum { kTrap = 5, kBusError = 7, kFileTooLarge = 25, kForbiddenCall = 31 };

struct SignalInfo {
  int32_t signal;
  int32_t error;
  int32_t code;
  uint32_t address;
};

struct SignalContext {
  uint32_t header[6];  // QEMU gives the first field 64 bits.
  uint32_t registers[32];
  uint32_t control_registers[9];
  uint32_t instruction[2];  // QEMU 7.2 has it in the second, and later ones in the first.
};

// QEMU does not tell a load from a store. So a page that faults is made readable, and the packet
// tried again: only a store faults twice. If the kernel goes on, the first fault stands.
static void OnFatalSignal(int signal, const struct SignalInfo* info,
                          const struct SignalContext* context) {
  volatile struct HexagonFault* fault = &kdyno_mailbox->fault;
  const uint32_t instruction = context->instruction[context->instruction[0] == 0];
  if (fault->signal != 0) {
    fault->is_write = signal == SIGSEGV && info->address == fault->address &&
                      info->address != instruction && instruction == fault->instruction;
    exit(EXIT_FAILURE);
  }
  *fault = (struct HexagonFault){.signal = signal,
                                 .address = info->address,
                                 .instruction = instruction,
                                 .return_address = context->registers[31],
                                 .system_call = context->registers[6]};
  if (signal != SIGSEGV) exit(EXIT_FAILURE);
  const long page = info->address / kHexagonPage * kHexagonPage;
  if (SYSTEM_CALL(kProtect, page, kHexagonPage, kMayRead) != 0 &&
      SYSTEM_CALL(kMap, page, kHexagonPage, kMayRead, kPrivateZeros | kFixed, -1) != page) {
    fault->is_write = -1;
    exit(EXIT_FAILURE);
  }
}

void KdynoReportFaults(void) {
  static _Alignas(128) char stack[32 << 10];
  const long start_flags_and_size[3] = {(long)stack, 0, sizeof stack};
  SYSTEM_CALL(kSetSignalStack, (long)start_flags_and_size);

  const struct SignalAction action = {.handler = (uintptr_t)OnFatalSignal,
                                      .flags = kWithInfo | kOnSignalStack};
  static const int kFatal[] = {SIGILL, kTrap,   SIGABRT,       kBusError,
                               SIGFPE, SIGSEGV, kFileTooLarge, kForbiddenCall};
  for (size_t i = 0; i < sizeof kFatal / sizeof *kFatal; ++i) {
    SetSignalAction(kFatal[i], &action, NULL);
  }
}
