// The program that a kernel is linked into. It maps the tensors, and calls the kernel whenever the
// worker asks.
#include <stdlib.h>

#include "core/hexagon/harness/harness.h"
#include "core/hexagon/library/system_call.h"

enum { kMapUnit = 4096 };

typedef void (*Function)(void);
extern const Function __init_array_start[], __init_array_end[];

volatile struct HexagonMailbox* kdyno_mailbox;

static char* Map(char* address, size_t size, int rights, int flags, int file, size_t offset) {
  const long start = SYSTEM_CALL(kMap, (long)address, size, rights, flags, file, offset / kMapUnit);
  if (start < 0 && start > -kMapUnit) exit(EXIT_FAILURE);
  return (char*)start;
}

static char* MapZeros(size_t size, int rights) {
  return Map(NULL, size, rights, kPrivateZeros, -1, 0);
}

// Returns the end of the kernel's stack, above which lie the arguments that no register holds.
static char* LayOutMemory(volatile struct HexagonMailbox* mailbox) {
  char* reserved = MapZeros(mailbox->reserved_bytes, 0);
  for (uint32_t i = 0; i < mailbox->region_count; ++i) {
    const struct HexagonRegion region = mailbox->regions[i];
    Map(reserved + region.offset, region.size, kMayReadAndWrite, kShared | kFixed, kHexagonArena,
        region.arena_offset);
  }
  char* stack_end = reserved + mailbox->stack_offset;
  Map(stack_end - kHexagonStackBytes, kHexagonStackBytes, kMayReadAndWrite, kPrivateZeros | kFixed,
      -1, 0);
  KdynoSetHeap(MapZeros(kHexagonHeapBytes, kMayReadAndWrite), kHexagonHeapBytes);
  mailbox->reserved = (uintptr_t)reserved;
  return stack_end - sizeof mailbox->stack;
}

// A reply of zeros says that all went well.
static int ReplyAndAwaitRequest(size_t reply_bytes) {
  static const char kZeros[256];
  char request;
  SYSTEM_CALL(kWrite, kHexagonChannel, (long)kZeros, reply_bytes);
  return SYSTEM_CALL(kRead, kHexagonChannel, (long)&request, 1) > 0;
}

void _start(void) {
  volatile struct HexagonMailbox* const mailbox = kdyno_mailbox =
      (void*)Map(NULL, kHexagonPage, kMayReadAndWrite, kShared, kHexagonMailbox, 0);
  char* const stack = LayOutMemory(mailbox);
  KdynoReportFaults();
  KdynoCalibrate(stack);

  uint32_t registers[kHexagonRegisterWords] = {0};
  for (const Function* construct = __init_array_start; construct < __init_array_end; ++construct) {
    KdynoCount((uintptr_t)*construct, registers, stack);
  }
  if (mailbox->prepare != 0) KdynoCount(mailbox->prepare, registers, stack);

  while (ReplyAndAwaitRequest(mailbox->reply_bytes)) {
    // Anew for each call, since a function may change its arguments.
    for (int i = 0; i < kHexagonRegisterWords; ++i) registers[i] = mailbox->registers[i];
    for (int i = 0; i < kHexagonStackWords; ++i) ((uint32_t*)stack)[i] = mailbox->stack[i];
    mailbox->counts = KdynoCount(mailbox->entry, registers, stack);
  }
  exit(EXIT_SUCCESS);
}
