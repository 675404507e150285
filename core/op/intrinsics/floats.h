// What the lowerings are written with: arithmetic on an f32 or an f64, and on its bits.
#ifndef KDYNO_CORE_OP_INTRINSICS_FLOATS_H_
#define KDYNO_CORE_OP_INTRINSICS_FLOATS_H_

#include <cstdint>
#include <span>

#include "core/base/dtype.h"
#include "core/op/expr.h"

namespace kdyno {

struct FloatFormat {
  Dtype bits;  // The unsigned integer of its size.
  int fraction_bits;
  int bias;
  // They sum to ln 2. The first is so short that its product with any exponent is exact.
  double ln2_high;
  double ln2_low;
};

const FloatFormat& FormatOf(const Expr& x);

// A constant takes the dtype of the other operand.
inline Expr operator+(const Expr& a, double b) { return a + Constant(a.dtype(), b); }
inline Expr operator-(const Expr& a, double b) { return a - Constant(a.dtype(), b); }
inline Expr operator*(const Expr& a, double b) { return a * Constant(a.dtype(), b); }
inline Expr operator<<(const Expr& a, int bits) {
  return Apply(Primitive::kShiftLeft, {a, Constant(a.dtype(), bits)});
}
inline Expr operator>>(const Expr& a, int bits) {
  return Apply(Primitive::kShiftRight, {a, Constant(a.dtype(), bits)});
}
inline Expr operator&(const Expr& a, const Expr& b) { return Apply(Primitive::kAnd, {a, b}); }
inline Expr operator|(const Expr& a, const Expr& b) { return Apply(Primitive::kOr, {a, b}); }

inline Expr Less(const Expr& a, const Expr& b) { return Apply(Primitive::kLess, {a, b}); }
inline Expr Equal(const Expr& a, const Expr& b) { return Apply(Primitive::kEqual, {a, b}); }
inline Expr Select(const Expr& condition, const Expr& then, const Expr& otherwise) {
  return Apply(Primitive::kSelect, {condition, then, otherwise});
}

inline Expr BitsOf(const Expr& x) { return Bitcast(FormatOf(x).bits, x); }

// These pass a NaN on.
Expr AtLeast(const Expr& x, double low);
Expr AtMost(const Expr& x, double high);
Expr Magnitude(const Expr& x);

// `magnitude` has a clear sign bit.
Expr WithSignOf(const Expr& x, const Expr& magnitude);

// Its coefficients for each dtype, from the constant one up. fit_polynomials.py derives them.
struct Polynomial {
  std::span<const double> f32;
  std::span<const double> f64;

  Expr operator()(const Expr& x) const;
};

// The integer n nearest to `x`, and 2^n. With n at -bias that is 0, and at bias + 1 infinity. `x`
// must not round beyond those.
struct PowerOfTwo {
  Expr exponent;
  Expr value;
};
PowerOfTwo NearestPowerOfTwo(const Expr& x);

// 2^x - 1, accurate near 0 too. 2^x must be normal.
Expr Exp2MinusOne(const Expr& x);

}  // namespace kdyno

#endif  // KDYNO_CORE_OP_INTRINSICS_FLOATS_H_
