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

// Each gives `value`, or a NaN if `other` is one.
Expr BySelect(const Expr& value, const Expr& other) {
  return Select(Equal(other, other), value, other);
}

// All ones is a NaN, and an OR with a comparison's mask is cheaper than x86's blends.
Expr ByMask(const Expr& value, const Expr& other) {
  const Expr bits = BitsOf(value);
  const Expr zero = Constant(bits.dtype(), 0);
  return Bitcast(value.dtype(), bits | Select(Equal(other, other), zero, zero - 1));
}

template <auto kBeats, auto kPassNan = BySelect>
Expr Extreme(std::span<const Expr> arguments) {
  Expr a = arguments[0];
  Expr b = arguments[1];
  // The comparison passes on a NaN in `a`. The test for one in `b` folds away for a constant.
  if (a.As<Expr::Real>() != nullptr) std::swap(a, b);
  const Expr winner = Select(kBeats(b, a), b, a);
  return IsFloat(a.dtype()) ? kPassNan(winner, b) : winner;
}

constexpr OpAttrKey<Lowering> kOnX86{"lowering.x86_64"};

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
const OpAttrRegistrar kMaxOnX86("max", kOnX86, Extreme<Greater, ByMask>);

const OpRegistrar kMin({
    .name = "min",
    .description = "The lesser of a and b: NaN if either is. Of 0 and -0 it may give either.",
    .type = ElementwiseType({"a", "b"}, NumericDtypes()),
    .num_inputs = 2,
    .support_level = 1,
    .error = "0 ulp",
});
const OpAttrRegistrar kMinLowering("min", kLowering, Extreme<Less>);
const OpAttrRegistrar kMinOnX86("min", kOnX86, Extreme<Less, ByMask>);

}  // namespace
}  // namespace kdyno
