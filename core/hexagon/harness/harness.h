// What the parts of the harness know of one another. A kernel may use any name without the prefix.
#ifndef KDYNO_CORE_HEXAGON_HARNESS_HARNESS_H_
#define KDYNO_CORE_HEXAGON_HARNESS_HARNESS_H_

#include <stddef.h>
#include <stdint.h>

#include "core/hexagon/harness/mailbox.h"

// Linux's constants.
enum { kMayRead = 1, kMayReadAndWrite = 3 };
enum { kShared = 1, kFixed = 0x10, kPrivateZeros = 0x4022 };
enum { kWithInfo = 4, kOnSignalStack = 0x08000000, kRestarts = 0x10000000 };

extern volatile struct HexagonMailbox* kdyno_mailbox;

// From here on, a fatal signal is described in the mailbox before it ends the program.
void KdynoReportFaults(void);

// Learns what counting itself costs, by calls on the stack that ends at `stack`.
void KdynoCalibrate(char* stack);

// Calls `function` on that stack. Returns what it executed, from its first packet to its return.
struct HexagonCounts KdynoCount(uintptr_t function, const uint32_t* registers, char* stack);

// Gives malloc its memory.
void KdynoSetHeap(char* start, size_t size);

#endif  // KDYNO_CORE_HEXAGON_HARNESS_HARNESS_H_
