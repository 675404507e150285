#include <numbers>

#include "core/op/intrinsics/floats.h"
#include "core/op/intrinsics/lowering.h"

namespace kdyno {
namespace {

// (e^r - 1 - r) / r^2, for r in [0, ln 2].
constexpr double kExpTailF32[] = {0.500002285, 0.166631914, 0.0418549813, 0.00786842834,
                                  0.00191248589};
constexpr double kExpTailF64[] = {
    0.4999999999999738,     0.16666666666790525,    0.041666666643821314,   0.0083333335568542295,
    0.0013888875762636224,  0.00019841760596049922, 2.4789632553221705e-05, 2.774591458471211e-06,
    2.5710693278976335e-07, 3.5068373531711496e-08};
constexpr Polynomial kExpTail = {kExpTailF32, kExpTailF64};

// e^x = 2^n e^r, where x = n ln 2 + r. As n is rounded down, e^r is in [1, 2), so the result
// overflows and underflows just where 2^n does, and neither needs a test.
Expr Exp(std::span<const Expr> arguments) {
  const FloatFormat& format = FormatOf(arguments[0]);
  const Expr x = AtMost(AtLeast(arguments[0], (0.5 - format.bias) * std::numbers::ln2),
                        (format.bias + 1.5) * std::numbers::ln2);
  // A whole half would be a tie at x = 0.
  const double almost_half = 0.5 - InfoOf(x.dtype()).epsilon / 4;
  const auto [n, power] = NearestPowerOfTwo(x * std::numbers::log2e - almost_half);
  const Expr r = x - n * format.ln2_high - n * format.ln2_low;
  return ((kExpTail(r) * r + 1) * r + 1) * power;
}

const OpRegistrar kOp({
    .name = "exp",
    .description = "e to the power of x. From about the least normal number down, it gives 0.",
    .type = ElementwiseType({"x"}, {Dtype::kF32, Dtype::kF64}),
    .num_inputs = 1,
    .support_level = 1,
    .error = "3 ulp",
});
const OpAttrRegistrar kDefault("exp", kLowering, Exp);

}  // namespace
}  // namespace kdyno
