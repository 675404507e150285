// What NumPy cannot show. tests/reference compares every op with NumPy.
#include "core/op/reference/evaluate.h"

#include <array>
#include <cmath>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "core/base/random.h"
#include "core/base/status_matchers.h"

namespace kdyno::reference {
namespace {

using enum Dtype;
using enum Primitive;
using testing::DoubleNear;
using testing::ElementsAre;
using testing::HasSubstr;

Expr Read(const Tensor& tensor, std::vector<Index> subscripts) {
  return {tensor.dtype, Expr::Read{tensor.name, std::move(subscripts)}};
}

Expr Call(std::string op, std::vector<Expr> arguments) {
  const Dtype dtype = arguments[0].dtype();
  return {dtype, Expr::Call{std::move(op), std::move(arguments)}};
}

Values Integers(Dtype dtype, std::vector<int64_t> integers) {
  return {.dtype = dtype, .integers = std::move(integers)};
}

// y[i] = function(x[i])
Values Map(const Values& x, const std::function<Expr(const Expr&)>& function,
           const Options& options = {}) {
  const Var i{"i", static_cast<int64_t>(x.size())};
  const Tensor input{"x", x.dtype, {i.extent}};
  const Stage y = {.name = "y", .axes = {i}, .value = function(Read(input, {i}))};
  return Evaluate({{input}, {y}, {"y"}}, std::vector{x.ToBytes()}, options)->at(0);
}

auto CastTo(Dtype dtype) {
  return [=](const Expr& x) { return Cast(dtype, x); };
}

auto With(Primitive primitive, double constant) {
  return [=](const Expr& x) { return Apply(primitive, {x, Constant(x.dtype(), constant)}); };
}

TEST(Evaluate, IntegersWrapAroundExactly) {
  EXPECT_THAT(Map(Integers(kI8, {127, -128}), With(kAdd, 1)).integers, ElementsAre(-128, -127));
  EXPECT_THAT(Map(Integers(kU8, {0, 200}), With(kSub, 1)).integers, ElementsAre(255, 199));
  EXPECT_THAT(Map(Integers(kI64, {INT64_MAX}), With(kMul, 3)).integers, ElementsAre(INT64_MAX - 2));
  EXPECT_THAT(Map(Integers(kI16, {-1, 300}), CastTo(kU8)).integers, ElementsAre(255, 44));
}

TEST(Evaluate, SignednessDecidesShiftsAndComparisons) {
  EXPECT_THAT(Map(Integers(kI8, {-128}), With(kShiftRight, 1)).integers, ElementsAre(-64));
  EXPECT_THAT(Map(Integers(kU8, {128}), With(kShiftRight, 1)).integers, ElementsAre(64));
  EXPECT_THAT(Map(Integers(kI64, {-1}), With(kLess, 1)).integers, ElementsAre(1));
  EXPECT_THAT(Map(Integers(kU64, {-1}), With(kLess, 1)).integers, ElementsAre(0));
}

TEST(Evaluate, ACastToAnIntegerTruncatesAndSaturates) {
  const Values x{kF64, {-1.9, 1.9, 1e30, -1e30, NAN}};
  EXPECT_THAT(Map(x, CastTo(kI8)).integers, ElementsAre(-1, 1, 127, -128, 0));
  EXPECT_THAT(Map(x, CastTo(kI64)).integers, ElementsAre(-1, 1, INT64_MAX, INT64_MIN, 0));
  EXPECT_THAT(Map(x, CastTo(kU64)).integers, ElementsAre(0, 1, -1, 0, 0));
}

TEST(Evaluate, OnlyCastsRoundButFloatsOverflow) {
  EXPECT_THAT(Map({kF32, {1}}, With(kAdd, 0x1p-40)).reals, ElementsAre(1 + 0x1p-40));
  EXPECT_THAT(Map({kF32, {2049, 1e5}}, CastTo(kF16)).reals, ElementsAre(2048, INFINITY));
  EXPECT_THAT(Map({kF32, {-1e30}}, With(kMul, 1e30)).reals, ElementsAre(-INFINITY));
  const auto bits = [](const Expr& x) { return Bitcast(kU32, x); };
  EXPECT_THAT(Map({kF32, {-2}}, bits).integers, ElementsAre(0xc0000000));
}

TEST(Evaluate, ErrorsFollowSlopes) {
  const auto exp = [](const Expr& x) { return Call("exp", {x}); };
  const Values y = Map({kF64, {5}}, exp, {.input_error = 1e-6});
  EXPECT_NEAR(std::sqrt(y.variances[0]) / y.reals[0], 5e-6, 1e-9);
}

TEST(Evaluate, AnIntegerIsUncertainOnlyNearAStep) {
  const Values x{kF32, {2.9999, 2.5, 3.0001}};
  EXPECT_THAT(Map(x, CastTo(kI32), {.input_error = 1e-3}).variances, ElementsAre(1, 0, 1));
  EXPECT_THAT(Map({kF32, {2.9999, 2.5, 3}}, With(kLess, 3), {.input_error = 1e-3}).variances,
              ElementsAre(1, 0, 0));
}

TEST(Evaluate, IndicesRoundDownAndGuardsHideWhatIsOutOfBounds) {
  const Var i{"i", 8};
  const Tensor x{"x", kI32, {2}};
  const Expr value = Guard({i - 3, 6 - i}, Read(x, {FloorDiv(i - 3, 2)}),
                           Cast(kI32, Expr(kI64, Expr::IndexValue{Mod(i - 5, 3) + Min(i, 1)})));
  ASSERT_OK_AND_ASSIGN(const auto outputs,
                       Evaluate({{x}, {{.name = "y", .axes = {i}, .value = value}}, {"y"}},
                                std::vector{Integers(kI32, {10, 20}).ToBytes()}));
  EXPECT_THAT(outputs[0].integers, ElementsAre(1, 3, 1, 10, 10, 20, 20, 3));
}

// c[j, b, i] = sum of term(left[b, i, k], right[k, j]). `left` is a stage, with errors of its own.
Computation Product(int64_t m, int64_t n, int64_t depth,
                    const std::function<Expr(const Expr&, const Expr&)>& term) {
  const Var b{"b", 2}, i{"i", m}, j{"j", n}, k{"k", depth};
  const Tensor x{"x", kF64, {2, m, depth}}, right{"right", kF64, {depth, n}};
  const Stage left = {
      .name = "left", .axes = {b, i, k}, .value = With(kAdd, 1)(Read(x, {b, i, k}))};
  const Stage c = {"c",
                   {j, b, i},
                   term(Read(left.tensor(), {b, i, k}), Read(right, {k, j})),
                   Reducer::kSum,
                   {k}};
  return {{x, right}, {left, c}, {"c"}};
}

std::vector<std::string> RandomInputs(const Computation& computation) {
  Random random(0);
  std::vector<std::string> inputs;
  for (const Tensor& tensor : computation.inputs) {
    Values values = Values::Zeros(tensor.dtype, tensor.elements());
    for (double& value : values.reals) value = random.Uniform(-2, 2);
    inputs.push_back(values.ToBytes());
  }
  return inputs;
}

TEST(Evaluate, AContractionAgreesWithTheSlowWayAcrossItsBlocks) {
  const auto hidden = [](const Expr& a, const Expr& b) { return With(kAdd, 0)(a * b); };
  for (const auto [m, n, k] : {std::array{1031, 5, 7}, {7, 1031, 5}, {13, 17, 63}}) {
    const Computation product = Product(m, n, k, std::multiplies());
    const std::vector<std::string> inputs = RandomInputs(product);
    const Options options = {.input_error = 1};
    const Values fast = Evaluate(product, inputs, options)->at(0);
    const Values slow = Evaluate(Product(m, n, k, hidden), inputs, options)->at(0);
    EXPECT_THAT(fast.reals, testing::Pointwise(DoubleNear(1e-9), slow.reals));
    EXPECT_THAT(fast.variances, testing::Pointwise(DoubleNear(1e-6), slow.variances));
  }
}

TEST(Evaluate, TheErrorOfALongSumIsEstimatedOnlyFromEvenColumns) {
  const auto hidden = [](const Expr& a, const Expr& b) { return With(kAdd, 0)(a * b); };
  const Computation product = Product(13, 17, 263, std::multiplies());
  std::vector<std::string> inputs = RandomInputs(product);
  const auto expect_errors_within = [&](double fraction) {
    const Options options = {.input_error = 1};
    const Values fast = Evaluate(product, inputs, options)->at(0);
    const Values slow = Evaluate(Product(13, 17, 263, hidden), inputs, options)->at(0);
    EXPECT_THAT(fast.reals, testing::Pointwise(DoubleNear(1e-9), slow.reals));
    for (size_t i = 0; i < fast.size(); ++i) {
      ASSERT_NEAR(std::sqrt(fast.variances[i] / slow.variances[i]), 1, fraction);
    }
  };
  expect_errors_within(0.1);
  inputs[1].replace(0, sizeof(double), Values{kF64, {1000}}.ToBytes());
  expect_errors_within(1e-9);
}

TEST(Evaluate, AMaximumIsAsUncertainAsATermThatNearlyWon) {
  const Var i{"i", 2}, k{"k", 2};
  const Tensor x{"x", kF64, {2}};
  const Expr near_zero = With(kSub, 100)(Read(x, {i}));
  for (const Index& exact_term : {k - 1, -Index(k)}) {
    const Stage y = {
        "y", {i}, Guard({exact_term}, Constant(kF64, 0), near_zero), Reducer::kMax, {k}};
    const std::vector inputs = {Values{kF64, {99.99, 90}}.ToBytes()};
    const Values top = Evaluate({{x}, {y}, {"y"}}, inputs, {.input_error = 1e-3})->at(0);
    EXPECT_THAT(top.reals, ElementsAre(0, 0));
    EXPECT_THAT(top.variances, ElementsAre(DoubleNear(0.09 * 0.09, 1e-5), 0));
  }
}

TEST(Evaluate, CanBeCancelledMidway) {
  const Var k{"k", int64_t{1} << 50};
  const Stage sum = {"sum", {}, Expr(kI64, Expr::IndexValue{k}), Reducer::kSum, {k}};
  const Computation endless = {{}, {sum}, {"sum"}};
  int asked = 0;
  EXPECT_TRUE(absl::IsCancelled(
      Evaluate(endless, {}, {.cancelled = [&] { return ++asked == 3; }}).status()));
  EXPECT_GT(CostOf(endless).seconds, 1e5);
}

TEST(Evaluate, RefusesWhatItCannotEvaluate) {
  const Tensor x{"x", kF32, {}};
  const Computation computation = {
      {x}, {{.name = "y", .value = Call("zeta", {Read(x, {})})}}, {"y"}};
  const auto message = [&](const std::vector<std::string>& inputs) {
    return std::string(Evaluate(computation, inputs).status().message());
  };
  EXPECT_THAT(message({}), HasSubstr("takes 1 inputs, not 0"));
  EXPECT_THAT(message({"abc"}), HasSubstr("x takes 4 bytes, not 3"));
  EXPECT_THAT(message({"abcd"}), HasSubstr("no reference for zeta"));
}

}  // namespace
}  // namespace kdyno::reference
