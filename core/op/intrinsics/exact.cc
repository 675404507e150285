// The intrinsics that need no approximation.
#include <utility>
#include <vector>

#include "core/op/intrinsics/floats.h"
#include "core/op/intrinsics/lowering.h"

namespace kdyno {
namespace {

std::vector<Dtype> NumericDtypes() {
  return {Dtype::kF32, Dtype::kF64, Dtype::kI8,  Dtype::kI16, Dtype::kI32,
          Dtype::kI64, Dtype::kU8,  Dtype::kU16, Dtype::kU32, Dtype::kU64};
}

Expr Sqrt(std::span<const Expr> arguments) { return Apply(Primitive::kSqrt, {arguments[0]}); }

Expr Abs(std::span<const Expr> arguments) {
  const Expr& x = arguments[0];
  if (IsFloat(x.dtype())) return Magnitude(x);
  const Expr zero = Constant(x.dtype(), 0);
  return Select(Less(x, zero), zero - x, x);
}

Expr Greater(const Expr& a, const Expr& b) { return Less(b, a); }

template <Expr (*kBeats)(const Expr&, const Expr&)>
Expr Extreme(std::span<const Expr> arguments) {
  Expr a = arguments[0];
  Expr b = arguments[1];
  // The comparison passes on a NaN in `a`. The test for one in `b` folds away for a constant.
  if (a.As<Expr::Real>() != nullptr) std::swap(a, b);
  const Expr winner = Select(kBeats(b, a), b, a);
  return IsFloat(a.dtype()) ? Select(Equal(b, b), winner, b) : winner;
}

const OpRegistrar kSqrt({
    .name = "sqrt",
    .description = "The square root of x: NaN below 0.",
    .type = ElementwiseType({"x"}, {Dtype::kF32, Dtype::kF64}),
    .num_inputs = 1,
    .support_level = 1,
    .error = "0.5 ulp",
});
const OpAttrRegistrar kSqrtLowering("sqrt", kLowering, Sqrt);

const OpRegistrar kAbs({
    .name = "abs",
    .description = "The magnitude of x. The most negative integer stays as it is.",
    .type = ElementwiseType({"x"}, NumericDtypes()),
    .num_inputs = 1,
    .support_level = 1,
    .error = "0 ulp",
});
const OpAttrRegistrar kAbsLowering("abs", kLowering, Abs);

const OpRegistrar kMax({
    .name = "max",
    .description = "The greater of a and b: NaN if either is. Of 0 and -0 it may give either.",
    .type = ElementwiseType({"a", "b"}, NumericDtypes()),
    .num_inputs = 2,
    .support_level = 1,
    .error = "0 ulp",
});
const OpAttrRegistrar kMaxLowering("max", kLowering, Extreme<Greater>);

const OpRegistrar kMin({
    .name = "min",
    .description = "The lesser of a and b: NaN if either is. Of 0 and -0 it may give either.",
    .type = ElementwiseType({"a", "b"}, NumericDtypes()),
    .num_inputs = 2,
    .support_level = 1,
    .error = "0 ulp",
});
const OpAttrRegistrar kMinLowering("min", kLowering, Extreme<Less>);

}  // namespace
}  // namespace kdyno
