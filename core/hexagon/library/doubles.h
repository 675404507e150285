// Taking doubles apart, and putting them together.
#ifndef KDYNO_CORE_HEXAGON_LIBRARY_DOUBLES_H_
#define KDYNO_CORE_HEXAGON_LIBRARY_DOUBLES_H_

#include <stdint.h>

#define FRACTION_BITS 52
#define EXPONENT_BIAS 1023
#define HIDDEN_BIT (UINT64_C(1) << FRACTION_BITS)

static inline uint64_t BitsOf(double x) {
  uint64_t bits;
  __builtin_memcpy(&bits, &x, sizeof bits);
  return bits;
}

static inline double FromBits(uint64_t bits) {
  double x;
  __builtin_memcpy(&x, &bits, sizeof x);
  return x;
}

static inline int IsFiniteNonzero(double x) { return __builtin_isfinite(x) && x != 0; }

// A magnitude of `digits` times two to the `power`.
struct Parts {
  uint64_t digits;
  int power;
};

// Of a finite double other than zero. The highest of its digits is HIDDEN_BIT.
static inline struct Parts PartsOf(double x) {
  const int biased = BitsOf(x) >> FRACTION_BITS & 0x7ff;
  const uint64_t digits = BitsOf(x) % HIDDEN_BIT + (biased > 0 ? HIDDEN_BIT : 0);
  const int shift = __builtin_clzg(digits) - __builtin_clzg(HIDDEN_BIT);
  return (struct Parts){digits << shift,
                        (biased > 0 ? biased : 1) - EXPONENT_BIAS - FRACTION_BITS - shift};
}

// The bits of the nearest number in a format with such fields, without its sign. Ties go to even.
static inline uint64_t RoundTo(struct Parts x, int exponent_bits, int fraction_bits) {
  if (x.digits == 0) return 0;
  const int bias = (1 << (exponent_bits - 1)) - 1;
  const int leading = __builtin_clzg(x.digits);
  const uint64_t digits = x.digits << leading;
  const int biased = x.power + 63 - leading + bias;
  if (biased > 2 * bias) return (uint64_t)(2 * bias + 1) << fraction_bits;
  const int dropped = 63 - fraction_bits + (biased > 0 ? 0 : 1 - biased);
  if (dropped > 64) return 0;
  const uint64_t kept = digits >> 1 >> (dropped - 1);
  const uint64_t rest = digits << (64 - dropped);
  // The hidden bit, and any carry out of the fraction, go into the exponent.
  return ((uint64_t)(biased > 0 ? biased - 1 : 0) << fraction_bits) + kept +
         ((rest | kept % 2) > UINT64_C(1) << 63);
}

static inline double Compose(struct Parts magnitude, double sign) {
  return __builtin_copysign(FromBits(RoundTo(magnitude, 11, FRACTION_BITS)), sign);
}

#endif  // KDYNO_CORE_HEXAGON_LIBRARY_DOUBLES_H_
