// QEMU's counters have 32 bits, which a call of some seconds overflows. So a timer looks at them
// meanwhile, and what each look costs is taken off again.
#include <signal.h>
#include <stdio.h>

#include "core/hexagon/harness/harness.h"
#include "core/hexagon/library/system_call.h"

enum { kCounters = 3, kCpuTimer = 1, kCpuTimerSignal = 26, kTickMicroseconds = 50000 };

// The low bits of what a call added to each counter, and how often the timer interrupted it.
struct Reading {
  uint32_t counters[kCounters];
  uint32_t ticks;
  uint32_t spoiled_bits;  // Of the registers that a function must preserve.
};

void KdynoCall(uintptr_t function, const uint32_t* registers, char* stack, struct Reading* reading);
void KdynoReadCounters(uint32_t counters[kCounters]);
void KdynoReturn(void);

volatile uint32_t kdyno_ticks;
static uint32_t at_last_tick[kCounters];
static volatile uint64_t up_to_last_tick[kCounters];

static uint32_t cost_of_call[kCounters];
static uint32_t cost_of_tick[kCounters];

// It has no branch and no vector: its cost must be fixed, and QEMU saves no vector register for it.
static void OnTick(int signal) {
  (void)signal;
  uint32_t now[kCounters];
  KdynoReadCounters(now);
  for (int i = 0; i < kCounters; ++i) {
    up_to_last_tick[i] += now[i] - at_last_tick[i];
    at_last_tick[i] = now[i];
  }
  ++kdyno_ticks;
}

static void SetTimer(long microseconds) {
  const long interval_and_first[4] = {0, microseconds, 0, microseconds};
  SYSTEM_CALL(kSetTimer, kCpuTimer, (long)interval_and_first);
}

static void RaiseSignal(int signal) { Raise(signal); }

void KdynoCalibrate(char* stack) {
  const struct SignalAction action = {.handler = (uintptr_t)OnTick,
                                      .flags = kOnSignalStack | kRestarts};
  SetSignalAction(kCpuTimerSignal, &action, NULL);

  uint32_t registers[kHexagonRegisterWords] = {0};
  struct Reading empty, quiet, ticked;
  KdynoCall((uintptr_t)KdynoReturn, registers, stack, &empty);
  KdynoCall((uintptr_t)RaiseSignal, registers, stack, &quiet);
  registers[0] = kCpuTimerSignal;
  KdynoCall((uintptr_t)RaiseSignal, registers, stack, &ticked);
  const uint32_t cost_of_return[kCounters] = {1, 1, 0};
  for (int i = 0; i < kCounters; ++i) {
    cost_of_call[i] = empty.counters[i] - cost_of_return[i];
    cost_of_tick[i] = ticked.counters[i] - quiet.counters[i];
  }
}

struct HexagonCounts KdynoCount(uintptr_t function, const uint32_t* registers, char* stack) {
  kdyno_ticks = 0;
  for (int i = 0; i < kCounters; ++i) up_to_last_tick[i] = 0;
  KdynoReadCounters(at_last_tick);
  struct Reading reading;
  SetTimer(kTickMicroseconds);
  KdynoCall(function, registers, stack, &reading);
  SetTimer(0);
  if (reading.spoiled_bits != 0) {
    puts("the kernel returned without restoring r16 to r27 and fp, as its caller needs");
    for (;;) Raise(SIGABRT);
  }

  uint64_t counts[kCounters];
  for (int i = 0; i < kCounters; ++i) {
    // The last tick was near enough to the end to give the high bits.
    const uint64_t near = up_to_last_tick[i];
    counts[i] = near + (int32_t)(reading.counters[i] - (uint32_t)near) - cost_of_call[i] -
                (uint64_t)reading.ticks * cost_of_tick[i];
  }
  return (struct HexagonCounts){counts[0], counts[1], counts[2]};
}
