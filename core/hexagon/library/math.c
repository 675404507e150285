// The functions of <math.h> that are approximated, all by their series in doubles. They are short
// and accurate, not fast: a kernel that spends its time here should bring its own.
#include <math.h>

#include "core/hexagon/library/doubles.h"

// Constants in two parts, the first with so few digits that its multiples are exact.
static const double kLn2High = 0x1.62e42feep-1;
static const double kLn2Low = 0x1.a39ef35793c76p-33;
static const double kHalfPiHigh = 0x1.921fb544p0;
static const double kHalfPiLow = 0x1.0b4611a626331p-34;

// Unrolled, so that each division is of constants.
#define FOR_EACH_TERM(n, last, first) _Pragma("unroll") for (int n = last; n >= first; --n)

// exp(x) - 1, for |x| up to ln(2) / 2.
static double SmallExpm1(double x) {
  double sum = 1;
  FOR_EACH_TERM(n, 14, 2) sum = 1 + sum * x * (1.0 / n);
  return sum * x;
}

double exp(double x) {
  if (!(fabs(x) < 800)) return x < 0 ? 0 : x * HUGE_VAL;
  const double twos = rint(x * M_LOG2E);
  return ldexp(1 + SmallExpm1(x - twos * kLn2High - twos * kLn2Low), (int)twos);
}

double exp2(double x) {
  if (!(fabs(x) < 1100)) return exp(x);
  return ldexp(1 + SmallExpm1((x - rint(x)) * M_LN2), (int)rint(x));
}

double expm1(double x) { return fabs(x) < M_LN2 / 2 ? SmallExpm1(x) : exp(x) - 1; }

double tanh(double x) {
  const double excess = expm1(-2 * fabs(x));
  return copysign(excess / (2 + excess), x);
}

// log(1 + x), for 1 + x from sqrt(1/2) to sqrt(2), as twice an inverse hyperbolic tangent.
static double SmallLog1p(double x) {
  const double ratio = x / (2 + x);
  double sum = 0;
  FOR_EACH_TERM(n, 11, 0) sum = 1.0 / (2 * n + 1) + sum * (ratio * ratio);
  return 2 * ratio * sum;
}

// The logarithm of `x` is `twos` times that of 2, plus the result.
static double ReducedLog(double x, int* twos) {
  *twos = 0;
  if (x == 0) return -HUGE_VAL;
  if (!(x > 0 && isfinite(x))) return x > 0 ? x : NAN;
  *twos = PartsOf(x).power + FRACTION_BITS;
  *twos += ldexp(x, -*twos) > M_SQRT2;
  return SmallLog1p(ldexp(x, -*twos) - 1);
}

double log(double x) {
  int twos;
  const double rest = ReducedLog(x, &twos);
  return twos * kLn2High + (twos * kLn2Low + rest);
}

double log2(double x) {
  int twos;
  const double rest = ReducedLog(x, &twos);
  return twos + rest * M_LOG2E;
}

double log10(double x) { return log(x) * M_LOG10E; }
double log1p(double x) { return fabs(x) < 0.25 ? SmallLog1p(x) : log(1 + x); }

double pow(double x, double y) {
  if (x == 1 || y == 0 || (x == -1 && isinf(y))) return 1;
  const int is_whole = trunc(y) == y;
  if (x < 0 && isfinite(x) && !is_whole) return NAN;
  // Small whole powers are exact where they can be.
  if (is_whole && y > 0 && y <= 64) {
    double product = 1;
    for (int bits = (int)y; bits > 0; bits /= 2, x *= x) product *= bits % 2 ? x : 1;
    return product;
  }
  const double magnitude = exp2(y * log2(fabs(x)));
  return is_whole && trunc(y * 0.5) != y * 0.5 ? copysign(magnitude, x) : magnitude;
}

// sin(x + quarters * pi / 2). Beyond a million, `x` loses digits in the reduction.
static double Sine(double x, int quarters) {
  if (!isfinite(x)) return NAN;
  if (fabs(x) > 0x1p20) x = fmod(x, 2 * M_PI);
  const double turns = rint(x * M_2_PI);
  x = x - turns * kHalfPiHigh - turns * kHalfPiLow;
  quarters += (int)turns;
  double sum = 1;
  if (quarters & 1) {
    FOR_EACH_TERM(n, 9, 1) sum = 1 - sum * (x * x) * (1.0 / ((2 * n - 1) * 2 * n));
  } else {
    FOR_EACH_TERM(n, 9, 1) sum = 1 - sum * (x * x) * (1.0 / (2 * n * (2 * n + 1)));
    sum *= x;
  }
  return quarters & 2 ? -sum : sum;
}

double sin(double x) { return Sine(x, 0); }
double cos(double x) { return Sine(x, 1); }

// By the series whose terms are all positive, so that nothing cancels.
double erf(double x) {
  if (!(fabs(x) < 6)) return isnan(x) ? x : copysign(1, x);
  double sum = 1;
  double term = 1;
  for (int odd = 3; term > 0x1p-54 * sum; odd += 2) {
    term *= 2 * x * x / odd;
    sum += term;
  }
  return M_2_SQRTPI * x * exp(-x * x) * sum;
}

// The product is split into an exact sum of two, so the result is within a unit in the last place.
double fma(double x, double y, double z) {
  const double product = x * y;
  if (!isfinite(product + z)) return product + z;
  const double x_high = FromBits(BitsOf(x) >> 27 << 27);
  const double y_high = FromBits(BitsOf(y) >> 27 << 27);
  const double error = x_high * y_high - product + x_high * (y - y_high) + (x - x_high) * y_high +
                       (x - x_high) * (y - y_high);
  return product + z + error;
}

#define IN_DOUBLES(name) \
  float name##f(float x) { return name(x); }
IN_DOUBLES(cos)
IN_DOUBLES(erf)
IN_DOUBLES(exp)
IN_DOUBLES(exp2)
IN_DOUBLES(expm1)
IN_DOUBLES(log)
IN_DOUBLES(log10)
IN_DOUBLES(log1p)
IN_DOUBLES(log2)
IN_DOUBLES(sin)
IN_DOUBLES(tanh)
float powf(float x, float y) { return pow(x, y); }
