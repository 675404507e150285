#include <numbers>

#include "core/op/intrinsics/floats.h"
#include "core/op/intrinsics/lowering.h"

namespace kdyno {
namespace {

// From here on it rounds to 1, in f64 too.
constexpr double kSaturation = 20;

// tanh x = u / (u + 2), where u = e^2x - 1.
Expr Tanh(std::span<const Expr> arguments) {
  const Expr& x = arguments[0];
  const Expr u = Exp2MinusOne(AtMost(Magnitude(x), kSaturation) * (2 * std::numbers::log2e));
  return WithSignOf(x, u / (u + 2));
}

const OpRegistrar kOp({
    .name = "tanh",
    .description = "The hyperbolic tangent of x. It is never beyond -1 or 1.",
    .type = ElementwiseType({"x"}, {Dtype::kF32, Dtype::kF64}),
    .num_inputs = 1,
    .support_level = 1,
    .error = "5 ulp",
});
const OpAttrRegistrar kDefault("tanh", kLowering, Tanh);

}  // namespace
}  // namespace kdyno
