#include "core/op/intrinsics/floats.h"

#include <cmath>
#include <utility>
#include <vector>

namespace kdyno {
namespace {

constexpr FloatFormat kF32 = {Dtype::kU32, 23, 127, 0x1.62e4p-1, 0x1.7f7d1cp-20};
constexpr FloatFormat kF64 = {Dtype::kU64, 52, 1023, 0x1.62e42feep-1, 0x1.a39ef35793c76p-33};

// (2^r - 1) / r, for r in [-1/2, 1/2].
constexpr double kExp2SlopeF32[] = {0.693147188,   0.240226498,   0.0555035743,
                                    0.00961823746, 0.00133907356, 0.000154035218};
constexpr double kExp2SlopeF64[] = {
    0.69314718055994529,    0.24022650695910097,    0.055504108664821236,   0.0096181291076070652,
    0.0013333558146531549,  0.00015403530441481875, 1.5252733701298334e-05, 1.3215442723517298e-06,
    1.0178121264875814e-07, 7.0725618397511917e-09, 4.4455421878491414e-10};
constexpr Polynomial kExp2Slope = {kExp2SlopeF32, kExp2SlopeF64};

Expr SignBitOf(const Expr& x) { return BitsOf(x) & BitsOf(Constant(x.dtype(), -0.0)); }

}  // namespace

const FloatFormat& FormatOf(const Expr& x) { return x.dtype() == Dtype::kF32 ? kF32 : kF64; }

Expr AtLeast(const Expr& x, double low) {
  const Expr bound = Constant(x.dtype(), low);
  return Select(Less(x, bound), bound, x);
}

Expr AtMost(const Expr& x, double high) {
  const Expr bound = Constant(x.dtype(), high);
  return Select(Less(bound, x), bound, x);
}

Expr Magnitude(const Expr& x) {
  const Dtype bits = FormatOf(x).bits;
  const int64_t all_but_sign = bits == Dtype::kU32 ? INT32_MAX : INT64_MAX;
  return Bitcast(x.dtype(), BitsOf(x) & Expr(bits, Expr::Integer{all_but_sign}));
}

Expr WithSignOf(const Expr& x, const Expr& magnitude) {
  return Bitcast(x.dtype(), BitsOf(magnitude) | SignBitOf(x));
}

Expr Polynomial::operator()(const Expr& x) const {
  const std::span<const double> coefficients = x.dtype() == Dtype::kF32 ? f32 : f64;
  // Estrin's scheme: neighbours pair up at once, where each of Horner's steps awaits the last.
  std::vector<Expr> sums;
  for (const double coefficient : coefficients.subspan(1))
    sums.push_back(Constant(x.dtype(), coefficient));
  for (Expr power = x; sums.size() > 1; power = power * power) {
    std::vector<Expr> pairs;
    for (size_t i = 0; i < sums.size(); i += 2) {
      pairs.push_back(i + 1 < sums.size() ? sums[i + 1] * power + sums[i] : sums[i]);
    }
    sums = std::move(pairs);
  }
  // The largest term comes last, so that it is rounded once.
  return sums[0] * x + coefficients[0];
}

PowerOfTwo NearestPowerOfTwo(const Expr& x) {
  const FloatFormat& format = FormatOf(x);
  // At this size floats are one apart, so the sum rounds x, and its last bits are n + bias.
  const double rounder = std::ldexp(1.5, format.fraction_bits) + format.bias;
  const Expr sum = x + rounder;
  return {sum - rounder, Bitcast(x.dtype(), BitsOf(sum) << format.fraction_bits)};
}

Expr Exp2MinusOne(const Expr& x) {
  const auto [n, power] = NearestPowerOfTwo(x);
  const Expr r = x - n;
  return power * r * kExp2Slope(r) + (power - 1);
}

}  // namespace kdyno
