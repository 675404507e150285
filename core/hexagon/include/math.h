// The part of <math.h> that a kernel has on the simulator. Nothing sets errno.
#ifndef KDYNO_HEXAGON_MATH_H_
#define KDYNO_HEXAGON_MATH_H_

#define INFINITY __builtin_inff()
#define NAN __builtin_nanf("")
#define HUGE_VAL __builtin_inf()
#define HUGE_VALF __builtin_inff()

#define M_E 2.71828182845904523536
#define M_LOG2E 1.44269504088896340736
#define M_LOG10E 0.43429448190325182765
#define M_LN2 0.69314718055994530942
#define M_PI 3.14159265358979323846
#define M_PI_2 1.57079632679489661923
#define M_2_PI 0.63661977236758134308
#define M_2_SQRTPI 1.12837916709551257390
#define M_SQRT2 1.41421356237309504880
#define M_SQRT1_2 0.70710678118654752440

// Declares `name` for doubles and `namef` for floats. T stands for either in `parameters`.
#ifdef __cplusplus
#define KDYNO_MATH(result, name, parameters, arguments)                                         \
  extern "C" result(double) name parameters(double);                                            \
  extern "C" result(float) name##f parameters(float);                                           \
  template <typename T>                                                                         \
  __attribute__((enable_if(__is_same(T, float), ""))) inline result(float) name parameters(T) { \
    return name##f arguments;                                                                   \
  }                                                                                             \
  namespace std {                                                                               \
  using ::name, ::name##f;                                                                      \
  }
#define KDYNO_TEST(name)        \
  template <typename T>         \
  inline bool name(T x) {       \
    return __builtin_##name(x); \
  }                             \
  namespace std {               \
  using ::name;                 \
  }
KDYNO_TEST(isfinite)
KDYNO_TEST(isinf)
KDYNO_TEST(isnan)
KDYNO_TEST(signbit)
#else
#define KDYNO_MATH(result, name, parameters, arguments) \
  result(double) name parameters(double);               \
  result(float) name##f parameters(float);
#define isfinite(x) __builtin_isfinite(x)
#define isinf(x) __builtin_isinf(x)
#define isnan(x) __builtin_isnan(x)
#define signbit(x) __builtin_signbit(x)
#endif

#define KDYNO_REAL(T) T
#define KDYNO_LONG(T) long
#define KDYNO_ONE(T) (T x)
#define KDYNO_TWO(T) (T x, T y)
#define KDYNO_THREE(T) (T x, T y, T z)
#define KDYNO_SCALED(T) (T x, int power)
#define KDYNO_UNARY(name) KDYNO_MATH(KDYNO_REAL, name, KDYNO_ONE, (x))
#define KDYNO_BINARY(name) KDYNO_MATH(KDYNO_REAL, name, KDYNO_TWO, (x, y))

KDYNO_UNARY(ceil)
KDYNO_UNARY(cos)
KDYNO_UNARY(erf)
KDYNO_UNARY(exp)
KDYNO_UNARY(exp2)
KDYNO_UNARY(expm1)
KDYNO_UNARY(fabs)
KDYNO_UNARY(floor)
KDYNO_UNARY(log)
KDYNO_UNARY(log10)
KDYNO_UNARY(log1p)
KDYNO_UNARY(log2)
KDYNO_UNARY(nearbyint)
KDYNO_UNARY(rint)
KDYNO_UNARY(round)
KDYNO_UNARY(sin)
KDYNO_UNARY(sqrt)
KDYNO_UNARY(tanh)
KDYNO_UNARY(trunc)
KDYNO_BINARY(copysign)
KDYNO_BINARY(fmax)
KDYNO_BINARY(fmin)
KDYNO_BINARY(fmod)
KDYNO_BINARY(pow)
KDYNO_MATH(KDYNO_REAL, fma, KDYNO_THREE, (x, y, z))
KDYNO_MATH(KDYNO_REAL, ldexp, KDYNO_SCALED, (x, power))
KDYNO_MATH(KDYNO_LONG, lrint, KDYNO_ONE, (x))
KDYNO_MATH(KDYNO_LONG, lround, KDYNO_ONE, (x))

#ifdef __cplusplus
#include <stdlib.h>  // For every `abs`.
#endif

#endif
