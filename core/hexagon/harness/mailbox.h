// The memory that a worker shares with the harness. Every field has the same size and place on
// both machines. Kernel code can write all of it, so the worker trusts none of it.
//
// A stored program keeps the harness that it was linked with. So this layout may only grow, unless
// the symbol kdyno_mailbox, by which a worker knows it, gets a new name.
#ifndef KDYNO_CORE_HEXAGON_HARNESS_MAILBOX_H_
#define KDYNO_CORE_HEXAGON_HARNESS_MAILBOX_H_

#include <stdint.h>

enum {
  // The harness's descriptors. It answers on the channel once it has loaded, and after each call
  // that a message there asks for.
  kHexagonChannel = 3,
  kHexagonArena = 4,
  kHexagonMailbox = 5,

  kHexagonPage = 64 << 10,
  kHexagonStackBytes = 64 << 20,
  kHexagonHeapBytes = 1 << 30,
  kHexagonMostTensors = 256,
  kHexagonRegisterWords = 6,
  kHexagonStackWords = 512,
};

// A part of the arena, and where it appears among the reserved addresses.
struct HexagonRegion {
  uint32_t arena_offset;
  uint32_t size;
  uint32_t offset;
};

struct HexagonCounts {
  uint64_t packets;
  uint64_t instructions;
  uint64_t hvx_instructions;
};

// The first fatal signal.
struct HexagonFault {
  uint32_t signal;  // 0 if there was none.
  uint32_t address;
  int32_t is_write;  // Or -1, if that is not known.
  uint32_t instruction;
  uint32_t return_address;
  uint32_t system_call;
};

struct HexagonMailbox {
  // From the harness.
  struct HexagonCounts counts;  // Of the latest call.
  struct HexagonFault fault;
  uint32_t reserved;  // The first of the reserved addresses. 0 until the harness has them.
  uint32_t heap_ran_out;

  // From the worker, before the start. All that is reserved faults, but for the regions and the
  // stack, which ends at `stack_offset`.
  uint32_t reply_bytes;
  uint32_t reserved_bytes;
  uint32_t stack_offset;
  uint32_t prepare;  // A function's address, or 0.
  uint32_t region_count;
  struct HexagonRegion regions[kHexagonMostTensors];

  // From the worker, before the first call.
  uint32_t entry;
  uint32_t registers[kHexagonRegisterWords];
  uint32_t stack[kHexagonStackWords];
};

#endif  // KDYNO_CORE_HEXAGON_HARNESS_MAILBOX_H_
