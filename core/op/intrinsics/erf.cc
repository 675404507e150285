#include "core/op/intrinsics/floats.h"
#include "core/op/intrinsics/lowering.h"

namespace kdyno {
namespace {

// log2(1 - erf x) / x, from 0 to where erf rounds to 1.
constexpr double kErfcSlopeF32[] = {-1.62790709,    -0.918443463,    -0.148329842,
                                    0.027875348,    -0.000296791874, -0.00180588378,
                                    0.000549665927, -5.87288652e-05};
constexpr double kErfcSlopeF64[] = {
    -1.627907028611115,      -0.91844818852658427,    -0.14826952512205652,
    0.027596515616845313,    0.00030180437833267885,  -0.0024471103936132481,
    0.00085138113023526074,  -3.7372292062258541e-05, -9.2939100356597706e-05,
    4.2668681101702414e-05,  -4.5728906852470861e-06, -4.5198828530266816e-06,
    2.9390170278973363e-06,  -8.2323047520468395e-07, 1.6880748217876326e-08,
    9.48384489543275e-08,    -4.9897258111494222e-08, 1.5543208425953658e-08,
    -3.4056279639543894e-09, 5.4257746938563063e-10,  -6.2064344084236626e-11,
    4.8539625169578782e-12,  -2.3298887345610223e-13, 5.1827406080550463e-15};
constexpr Polynomial kErfcSlope = {kErfcSlopeF32, kErfcSlopeF64};

// erf x = 1 - 2^(x slope(x)). One formula serves every x, and its error shrinks in the tails, where
// GELU cancels it against 1.
Expr Erf(std::span<const Expr> arguments) {
  const Expr& x = arguments[0];
  const Expr size = AtMost(Magnitude(x), x.dtype() == Dtype::kF32 ? 4 : 6);
  return WithSignOf(x, Magnitude(Exp2MinusOne(size * kErfcSlope(size))));
}

const OpRegistrar kOp({
    .name = "erf",
    .description = "The error function of x. It is never beyond -1 or 1.",
    .type = ElementwiseType({"x"}, {Dtype::kF32, Dtype::kF64}),
    .num_inputs = 1,
    .support_level = 1,
    .error = "5 ulp",
});
const OpAttrRegistrar kDefault("erf", kLowering, Erf);

}  // namespace
}  // namespace kdyno
