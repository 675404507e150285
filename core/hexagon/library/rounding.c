// The functions of <math.h> whose results are exact.
#include <math.h>

#include "core/hexagon/library/doubles.h"

// Defines them for one type, all of whose numbers from `whole` on are integers.
#define ROUNDING(T, f, whole)                                                                    \
  T fabs##f(T x) { return __builtin_fabs##f(x); }                                                \
  T copysign##f(T x, T y) { return __builtin_copysign##f(x, y); }                                \
  T fmin##f(T x, T y) { return x < y || isnan(y) ? x : y; }                                      \
  T fmax##f(T x, T y) { return x > y || isnan(y) ? x : y; }                                      \
  T trunc##f(T x) { return fabs##f(x) < whole ? copysign##f((int64_t)x, x) : x; }                \
  T floor##f(T x) { return trunc##f(x) > x ? trunc##f(x) - 1 : trunc##f(x); }                    \
  T ceil##f(T x) { return -floor##f(-x); }                                                       \
  T rint##f(T x) { return fabs##f(x) < whole ? copysign##f(fabs##f(x) + whole - whole, x) : x; } \
  T nearbyint##f(T x) { return rint##f(x); }                                                     \
  T round##f(T x) { return trunc##f(x) + copysign##f(fabs##f(x - trunc##f(x)) >= 0.5f, x); }     \
  long lrint##f(T x) { return (long)rint##f(x); }                                                \
  long lround##f(T x) { return (long)round##f(x); }

ROUNDING(float, f, 0x1p23f)
ROUNDING(double, , 0x1p52)

double ldexp(double x, int power) {
  if (!IsFiniteNonzero(x)) return x;
  enum { kBeyondAnyRange = 4096 };
  struct Parts parts = PartsOf(x);
  parts.power += power > kBeyondAnyRange    ? kBeyondAnyRange
                 : power < -kBeyondAnyRange ? -kBeyondAnyRange
                                            : power;
  return Compose(parts, x);
}

double fmod(double x, double y) {
  if (!isfinite(x) || isnan(y) || y == 0) return NAN;
  if (fabs(x) < fabs(y)) return x;
  const struct Parts divisor = PartsOf(y);
  struct Parts rest = PartsOf(x);
  for (;; --rest.power, rest.digits *= 2) {
    if (rest.digits >= divisor.digits) rest.digits -= divisor.digits;
    if (rest.power == divisor.power) return Compose(rest, x);
  }
}

float ldexpf(float x, int power) { return ldexp(x, power); }
float fmodf(float x, float y) { return fmod(x, y); }
float fmaf(float x, float y, float z) { return __builtin_fmaf(x, y, z); }
