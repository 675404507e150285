// The ways in which a kernel can end early.
#include <assert.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

#include "core/hexagon/library/system_call.h"

void exit(int status) {
  for (;;) SYSTEM_CALL(kExit, status);
}

void abort(void) {
  for (;;) Raise(SIGABRT);
}

void __assert_fail(const char* claim, const char* file, int line) {
  printf("%s:%d: assertion failed: %s\n", file, line, claim);
  for (;;) Raise(SIGABRT);
}

int raise(int number) { return Raise(number); }

void (*signal(int number, void (*handler)(int)))(int) {
  struct SignalAction old;
  if (SetSignalAction(number, &(struct SignalAction){.handler = (uintptr_t)handler}, &old) != 0) {
    return SIG_ERR;
  }
  return (void (*)(int))old.handler;
}
