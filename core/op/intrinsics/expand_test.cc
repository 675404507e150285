#include "core/op/intrinsics/expand.h"

#include <set>

#include "core/base/status_matchers.h"
#include "core/op/intrinsics/lowering.h"

namespace kdyno {
namespace {

Expr Element(Dtype dtype) { return {dtype, Expr::Read{"x", {}}}; }

// The primitives, counting a shared one once. Every other node must be a constant or a read.
int CountPrimitives(const Expr& expr, std::set<const Expr::Node*>& seen) {
  if (!seen.insert(&expr.node()).second) return 0;
  EXPECT_FALSE(expr.As<Expr::Call>() || expr.As<Expr::Guarded>());
  const auto* apply = expr.As<Expr::Apply>();
  if (apply == nullptr) return 0;
  int count = 1;
  for (const Expr& operand : apply->operands) count += CountPrimitives(operand, seen);
  return count;
}

TEST(ExpandCall, EveryIntrinsicBecomesPrimitivesAndStatesItsError) {
  int intrinsics = 0;
  for (const Op* op : Ops()) {
    if (!op->IsIntrinsic() || op->name.starts_with("test_")) continue;
    ++intrinsics;
    EXPECT_THAT(op->error, testing::EndsWith(" ulp")) << op->name;
    for (const Dtype dtype : {Dtype::kF32, Dtype::kF64}) {
      for (const char* architecture : {"x86_64", "aarch64", "hexagon"}) {
        const Expr::Call call{op->name, std::vector(op->num_inputs, Element(dtype))};
        ASSERT_OK_AND_ASSIGN(const Expr value, ExpandCall(call, architecture));
        std::set<const Expr::Node*> seen;
        EXPECT_EQ(value.dtype(), dtype);
        EXPECT_GT(CountPrimitives(value, seen), 0);
      }
    }
  }
  EXPECT_GE(intrinsics, 8);
}

TEST(ExpandCall, RefusesWhatDoesNotFit) {
  const Expr f32 = Element(Dtype::kF32);
  EXPECT_THAT(ExpandCall({"sine", {f32}}, "x86_64"), FailsWith("'sine' is not an intrinsic"));
  EXPECT_THAT(ExpandCall({"exp", {f32, f32}}, "x86_64"), FailsWith("takes 1 input"));
  EXPECT_THAT(ExpandCall({"exp", {Element(Dtype::kI32)}}, "x86_64"), FailsWith("i32"));
  EXPECT_THAT(ExpandCall({"max", {f32, Element(Dtype::kF64)}}, "x86_64"), FailsWith("f64"));
}

template <int kValue>
Expr Always(std::span<const Expr> arguments) {
  return Constant(arguments[0].dtype(), kValue);
}

const OpRegistrar kBare({.name = "test_bare",
                         .type = ElementwiseType({"x"}, {Dtype::kF32}),
                         .num_inputs = 1});
const OpAttrRegistrar kBareOnArm("test_bare", OpAttrKey<Lowering>{"lowering.aarch64"}, Always<1>);
const OpAttrRegistrar kLow("tanh", OpAttrKey<Lowering>{"lowering.test"}, Always<2>, 1);
const OpAttrRegistrar kHigh("tanh", OpAttrKey<Lowering>{"lowering.test"}, Always<3>, 2);

TEST(ExpandCall, PrefersTheArchitecturesLoweringOfHighestPriority) {
  const Expr x = Element(Dtype::kF32);
  EXPECT_EQ(ToString(ExpandCall({"tanh", {x}}, "test").value()), "3");
  EXPECT_EQ(ToString(ExpandCall({"test_bare", {x}}, "aarch64").value()), "1");
  EXPECT_THAT(ExpandCall({"test_bare", {x}}, "x86_64"), FailsWith("no lowering for x86_64"));
}

}  // namespace
}  // namespace kdyno
