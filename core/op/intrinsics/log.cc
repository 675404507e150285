#include <cmath>
#include <limits>
#include <numbers>

#include "core/op/intrinsics/floats.h"
#include "core/op/intrinsics/lowering.h"

namespace kdyno {
namespace {

// With z = s^2, (log((1 + s) / (1 - s)) / s - 2) / z, for |s| up to 3 - sqrt 8.
constexpr double kLogTailF32[] = {0.666667764, 0.399775415, 0.29871729};
constexpr double kLogTailF64[] = {0.6666666666666734,  0.39999999999414682, 0.2857142874238669,
                                  0.22222198573262264, 0.18183564322527004, 0.15314050638291515,
                                  0.14795948871601391};
constexpr Polynomial kLogTail = {kLogTailF32, kLogTailF64};

// log x = n ln 2 + log m, where x = 2^n m and m is within a factor of sqrt 2 of 1.
Expr LogOfPositive(const Expr& x) {
  const Dtype dtype = x.dtype();
  const FloatFormat& format = FormatOf(x);
  const auto constant = [&](double value) { return Constant(dtype, value); };

  const Expr subnormal = Less(x, constant(std::ldexp(1, 1 - format.bias)));
  const Expr bits = BitsOf(x * Select(subnormal, constant(0x1p64), constant(1)));
  const Expr one = BitsOf(constant(1));
  // The sum carries into the exponent where the fraction reaches sqrt 2.
  const Expr biased =
      (bits + (one - BitsOf(constant(std::numbers::sqrt2 / 2)))) >> format.fraction_bits;
  const Expr n = Cast(dtype, Cast(Dtype::kI32, biased)) -
                 Select(subnormal, constant(format.bias + 64), constant(format.bias));
  const Expr m = Bitcast(dtype, bits + one - (biased << format.fraction_bits));

  // log m = 2s + s z tail(z), and 2s = f - s f. That leaves f, which is exact, as the largest term.
  const Expr f = m - 1;
  const Expr s = f / (m + 1);
  const Expr z = s * s;
  return n * format.ln2_high + (f + (s * (z * kLogTail(z) - f) + n * format.ln2_low));
}

Expr Log(std::span<const Expr> arguments) {
  const Expr& x = arguments[0];
  const Expr zero = Constant(x.dtype(), 0);
  const Expr infinity = Constant(x.dtype(), std::numeric_limits<double>::infinity());
  const Expr nan = Constant(x.dtype(), std::numeric_limits<double>::quiet_NaN());
  return Select(Less(zero, x), Select(Less(x, infinity), LogOfPositive(x), x),
                Select(Equal(x, zero), zero - infinity, nan));
}

const OpRegistrar kOp({
    .name = "log",
    .description = "The natural logarithm of x: minus infinity at 0, and NaN below.",
    .type = ElementwiseType({"x"}, {Dtype::kF32, Dtype::kF64}),
    .num_inputs = 1,
    .support_level = 1,
    .error = "2 ulp",
});
const OpAttrRegistrar kDefault("log", kLowering, Log);

}  // namespace
}  // namespace kdyno
