// Hexagon has no instruction that divides. As on a CPU, a divisor of zero raises SIGFPE.
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>

#include "core/hexagon/library/system_call.h"

// Defines the four routines of one width, by long division from the first bit that can be set.
#define DIVISION(Signed, Unsigned, suffix)                                                   \
  __attribute__((always_inline)) static Unsigned Divide##suffix(Unsigned* rest,              \
                                                                Unsigned divisor) {          \
    while (divisor == 0) Raise(SIGFPE);                                                      \
    if (*rest < divisor) return 0;                                                           \
    const int steps = __builtin_clzg(divisor) - __builtin_clzg(*rest);                       \
    Unsigned quotient = 0;                                                                   \
    divisor <<= steps;                                                                       \
    for (int step = 0; step <= steps; ++step, divisor >>= 1) {                               \
      const int fits = *rest >= divisor;                                                     \
      *rest -= fits ? divisor : 0;                                                           \
      quotient = 2 * quotient + fits;                                                        \
    }                                                                                        \
    return quotient;                                                                         \
  }                                                                                          \
  static Unsigned Magnitude##suffix(Signed x) { return x < 0 ? -(Unsigned)x : (Unsigned)x; } \
  Unsigned __hexagon_udiv##suffix(Unsigned a, Unsigned b) { return Divide##suffix(&a, b); }  \
  Unsigned __hexagon_umod##suffix(Unsigned a, Unsigned b) {                                  \
    Divide##suffix(&a, b);                                                                   \
    return a;                                                                                \
  }                                                                                          \
  Signed __hexagon_div##suffix(Signed a, Signed b) {                                         \
    Unsigned rest = Magnitude##suffix(a);                                                    \
    const Unsigned quotient = Divide##suffix(&rest, Magnitude##suffix(b));                   \
    return (a ^ b) < 0 ? -quotient : quotient;                                               \
  }                                                                                          \
  Signed __hexagon_mod##suffix(Signed a, Signed b) {                                         \
    Unsigned rest = Magnitude##suffix(a);                                                    \
    Divide##suffix(&rest, Magnitude##suffix(b));                                             \
    return a < 0 ? -rest : rest;                                                             \
  }

DIVISION(int32_t, uint32_t, si3)
DIVISION(int64_t, uint64_t, di3)

int abs(int x) { return Magnitudesi3(x); }
long labs(long x) { return Magnitudesi3(x); }
long long llabs(long long x) { return Magnitudedi3(x); }
