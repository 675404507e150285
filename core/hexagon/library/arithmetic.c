// The floating-point operations for which some versions of Hexagon have no instruction. All are
// correctly rounded. This file is built for V67, which can add and multiply doubles.
#include <math.h>
#include <stdint.h>

#include "core/hexagon/library/doubles.h"

double __hexagon_adddf3(double a, double b) { return a + b; }
double __hexagon_subdf3(double a, double b) { return a - b; }
double __hexagon_muldf3(double a, double b) { return a * b; }
float __hexagon_divsf3(float a, float b) { return a / b; }

double __hexagon_divdf3(double a, double b) {
  if (isnan(b)) return b;
  if (!IsFiniteNonzero(b)) return a * copysign(b == 0 ? HUGE_VAL : 0, b);
  if (!IsFiniteNonzero(a)) return a * b;
  enum { kDigits = 56 };
  const struct Parts dividend = PartsOf(a);
  const struct Parts divisor = PartsOf(b);
  uint64_t rest = dividend.digits;
  uint64_t quotient = 0;
  for (int digit = 0; digit < kDigits; ++digit) {
    const int fits = rest >= divisor.digits;
    rest = 2 * (rest - (fits ? divisor.digits : 0));
    quotient = 2 * quotient + fits;
  }
  return Compose(
      (struct Parts){2 * quotient + (rest != 0), dividend.power - divisor.power - kDigits},
      FromBits(BitsOf(a) ^ BitsOf(b)));
}

// Finds `count` digits of the root, each from two of `x`, and one more for whether it is exact.
static struct Parts Root(struct Parts x, int count) {
  enum { kPairs = 27 };
  const int odd = x.power & 1;
  uint64_t waiting = x.digits << odd << (64 - 2 * kPairs);
  uint64_t root = 0;
  uint64_t rest = 0;
  for (int digit = 0; digit < count; ++digit, waiting <<= 2) {
    rest = 4 * rest + (waiting >> 62);
    const int fits = rest > 4 * root;
    rest -= fits ? 4 * root + 1 : 0;
    root = 2 * root + fits;
  }
  return (struct Parts){2 * root + ((rest | waiting) != 0),
                        (x.power - odd) / 2 + kPairs - count - 1};
}

static double SquareRoot(double x, int digits) {
  if (x < 0) return NAN;
  return IsFiniteNonzero(x) ? Compose(Root(PartsOf(x), digits), 1) : x;
}

double sqrt(double x) { return SquareRoot(x, 55); }
float sqrtf(float x) { return SquareRoot(x, 26); }

#define ALIAS(name, original) extern __typeof(original) name __attribute__((alias(#original)))
ALIAS(__hexagon_sqrtdf2, sqrt);
ALIAS(__hexagon_sqrtf, sqrtf);
ALIAS(__hexagon_fast2_sqrtdf2, sqrt);
ALIAS(__hexagon_fast2_sqrtf, sqrtf);
ALIAS(__hexagon_fast_adddf3, __hexagon_adddf3);
ALIAS(__hexagon_fast_subdf3, __hexagon_subdf3);
ALIAS(__hexagon_fast_muldf3, __hexagon_muldf3);
ALIAS(__hexagon_fast_divdf3, __hexagon_divdf3);
ALIAS(__hexagon_fast_divsf3, __hexagon_divsf3);

// To either format of 16 bits.
static uint16_t Narrow(double x, int exponent_bits) {
  const int fraction_bits = 15 - exponent_bits;
  const uint16_t sign = signbit(x) ? 0x8000 : 0;
  if (isnan(x)) return sign | 0x7fff;
  if (isinf(x)) return sign | 0x7fff >> fraction_bits << fraction_bits;
  return sign | (x == 0 ? 0 : RoundTo(PartsOf(x), exponent_bits, fraction_bits));
}

uint16_t __truncsfhf2(float x) { return Narrow(x, 5); }
uint16_t __truncdfhf2(double x) { return Narrow(x, 5); }
uint16_t __truncsfbf2(float x) { return Narrow(x, 8); }
uint16_t __truncdfbf2(double x) { return Narrow(x, 8); }

float __extendhfsf2(uint16_t half) {
  const int biased = half >> 10 & 0x1f;
  const int fraction = half & 0x3ff;
  float magnitude = fraction == 0 ? INFINITY : NAN;
  if (biased == 0) magnitude = fraction * 0x1p-24f;
  if (biased > 0 && biased < 0x1f) magnitude = (0x400 + fraction) * 0x1p-25f * (1 << biased);
  return half & 0x8000 ? -magnitude : magnitude;
}

ALIAS(__gnu_f2h_ieee, __truncsfhf2);
ALIAS(__gnu_h2f_ieee, __extendhfsf2);
