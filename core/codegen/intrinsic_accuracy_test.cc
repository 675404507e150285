// Holds each intrinsic, as it is compiled for each instruction set, to the error that it states.
// KDYNO_SAMPLES sets how many values are drawn.
#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdlib>
#include <cstring>
#include <iostream>
#include <limits>

#include "core/base/random.h"
#include "core/base/status_matchers.h"
#include "core/codegen/testing/run_kernels.h"
#include "core/op/op.h"
#include "core/schedule/schedule.h"

namespace kdyno {
namespace {

using Exact = long double;
static_assert(std::numeric_limits<Exact>::digits >= 64);

template <typename T>
std::string BytesOf(const std::vector<T>& values) {
  return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)};
}

template <typename T>
std::vector<T> ValuesOf(const std::string& bytes) {
  std::vector<T> values(bytes.size() / sizeof(T));
  std::memcpy(values.data(), bytes.data(), bytes.size());
  return values;
}

// y[i] = op(x0[i], ...), vectorized.
template <typename T>
KernelRun Elementwise(const std::string& op, Dtype dtype,
                      const std::vector<std::vector<T>>& inputs) {
  const Var i{"i", std::ssize(inputs[0])};
  KernelRun run;
  Computation computation{.outputs = {"y"}};
  Expr::Call call{.op = op};
  for (const std::vector<T>& input : inputs) {
    const std::string name = "x" + std::to_string(run.inputs.size());
    computation.inputs.push_back({name, dtype, {i.extent}});
    call.arguments.emplace_back(dtype, Expr::Read{name, {i}});
    run.inputs.push_back(BytesOf(input));
  }
  computation.stages.push_back({.name = "y", .axes = {i}, .value = Expr(dtype, call)});
  Schedule schedule(computation);
  schedule.Vectorize(schedule.Split("y.i", 8)[1]);
  run.program = schedule.Lower().value();
  return run;
}

template <typename T>
std::vector<T> SpecialValues() {
  using Limits = std::numeric_limits<T>;
  std::vector<T> values = {
      0, 1, 3, Limits::min(), Limits::max(), Limits::lowest(), static_cast<T>(-1)};
  if constexpr (std::is_floating_point_v<T>) {
    values.insert(values.end(), {-T{0}, Limits::denorm_min(), Limits::infinity(),
                                 -Limits::infinity(), Limits::quiet_NaN(), -Limits::quiet_NaN()});
  }
  return values;
}

template <typename T>
std::vector<T> Arguments() {
  using Limits = std::numeric_limits<T>;
  using Bits = std::conditional_t<sizeof(T) == 4, uint32_t, uint64_t>;
  std::vector<T> values = SpecialValues<T>();
  // Around each place where a lowering changes its way.
  for (const T edge : {T{0}, T{1}, T{4}, T{6}, T{20}, std::sqrt(T{0.5}), std::log(T{2}),
                       Limits::min(), std::log(Limits::min()), std::log(Limits::max())}) {
    for (Bits step = 0; step < 64; ++step) {
      const T value = std::bit_cast<T>(std::bit_cast<Bits>(edge) + step - 32);
      values.insert(values.end(), {value, -value});
    }
  }
  const char* samples = std::getenv("KDYNO_SAMPLES");
  Random random(1);
  for (int64_t left = samples ? std::stoll(samples) : 1 << 15; left > 0; left -= 4) {
    values.push_back(std::bit_cast<T>(static_cast<Bits>(random.Bits())));
    values.push_back(random.Uniform(-1.1, 1.1) * std::log(Limits::max()));
    values.push_back(random.Uniform(-7, 7));
    values.push_back(random.Sign() * std::exp2(random.Uniform(-12, 1)));
  }
  return values;
}

// In units of the last place. What is special must be just so, sign included.
template <typename T>
double ErrorOf(T got, Exact exact) {
  using Limits = std::numeric_limits<T>;
  constexpr double kWrong = std::numeric_limits<double>::infinity();
  const T rounded = static_cast<T>(exact);
  if (std::isnan(got) || std::isnan(exact))
    return std::isnan(got) == std::isnan(exact) ? 0 : kWrong;
  if (std::signbit(got) != std::signbit(exact)) return kWrong;
  if (exact == 0 || std::isinf(rounded)) return got == rounded ? 0 : kWrong;
  const int exponent = std::max(std::ilogb(exact), std::ilogb(Limits::min()));
  return std::abs(got - exact) / std::ldexp(Exact{Limits::epsilon()}, exponent);
}

class Intrinsics : public testing::TestWithParam<InstructionSet> {
 protected:
  void SetUp() override {
    if (const absl::Status runnable = CheckRunnable(GetParam().target); !runnable.ok()) {
      GTEST_SKIP() << runnable.message();
    }
  }

  template <typename T>
  void CheckErrors(Dtype dtype) {
    const std::vector<std::pair<std::string, Exact (*)(Exact)>> functions = {
        {"exp", expl},   {"log", logl}, {"sqrt", sqrtl},
        {"tanh", tanhl}, {"erf", erfl}, {"abs", fabsl}};
    const std::vector<T> x = Arguments<T>();
    std::vector<KernelRun> runs;
    runs.reserve(functions.size());
    for (const auto& [op, unused] : functions) runs.push_back(Elementwise<T>(op, dtype, {x}));
    const std::vector<KernelOutputs> outputs = RunKernels(runs, GetParam().target);

    for (size_t f = 0; f < functions.size(); ++f) {
      const auto& [op, reference] = functions[f];
      ASSERT_OK(outputs[f]);
      const std::vector<T> y = ValuesOf<T>(outputs[f]->at(0));
      const double stated = std::stod(FindOp(op)->error);
      const bool saturates = op == "tanh" || op == "erf";
      double worst = 0;
      for (size_t i = 0; i < x.size(); ++i) {
        const Exact exact = reference(x[i]);
        if (op == "exp" && y[i] == 0 && exact < std::numeric_limits<T>::min() * 1.0001L) continue;
        worst = std::max(worst, ErrorOf(y[i], exact));
        ASSERT_LE(worst, stated) << op << "(" << std::hexfloat << x[i] << ") gave " << y[i];
        // GELU adds these to 1, so their limits must be exact.
        ASSERT_FALSE(saturates && (std::abs(x[i]) > 20 ? std::abs(y[i]) != 1 : std::abs(y[i]) > 1))
            << op << "(" << x[i] << ")";
        ASSERT_FALSE(op == "exp" && x[i] == 0 && y[i] != 1);
      }
      std::cout << op << " in " << InfoOf(dtype).name << ": " << worst << " ulp\n";
    }
  }

  template <typename T>
  void CheckExact(Dtype dtype) {
    std::vector<T> a;
    std::vector<T> b;
    for (const T first : SpecialValues<T>()) {
      for (const T second : SpecialValues<T>()) {
        a.push_back(first);
        b.push_back(second);
      }
    }
    const KernelRun runs[] = {Elementwise<T>("max", dtype, {a, b}),
                              Elementwise<T>("min", dtype, {a, b}),
                              Elementwise<T>("abs", dtype, {a})};
    const std::vector<KernelOutputs> outputs = RunKernels(runs, GetParam().target);
    std::vector<std::vector<T>> y;
    for (const KernelOutputs& output : outputs) {
      ASSERT_OK(output);
      y.push_back(ValuesOf<T>(output->at(0)));
    }
    for (size_t i = 0; i < a.size(); ++i) {
      SCOPED_TRACE(testing::Message() << InfoOf(dtype).name << ": " << +a[i] << ", " << +b[i]);
      if (std::isnan(a[i]) || std::isnan(b[i])) {
        EXPECT_TRUE(std::isnan(y[0][i]) && std::isnan(y[1][i]));
        continue;
      }
      EXPECT_EQ(y[0][i], std::max(a[i], b[i]));
      EXPECT_EQ(y[1][i], std::min(a[i], b[i]));
      const bool wraps = std::is_integral_v<T> && a[i] == std::numeric_limits<T>::min();
      EXPECT_EQ(y[2][i], wraps ? a[i] : static_cast<T>(std::abs(static_cast<Exact>(a[i]))));
    }
  }
};

TEST_P(Intrinsics, KeepTheirStatedErrorInF32) { CheckErrors<float>(Dtype::kF32); }

TEST_P(Intrinsics, KeepTheirStatedErrorInF64) { CheckErrors<double>(Dtype::kF64); }

TEST_P(Intrinsics, MaxMinAndAbsAreExact) {
  CheckExact<float>(Dtype::kF32);
  CheckExact<double>(Dtype::kF64);
  CheckExact<int8_t>(Dtype::kI8);
  CheckExact<uint16_t>(Dtype::kU16);
  CheckExact<int64_t>(Dtype::kI64);
}

INSTANTIATE_TEST_SUITE_P(On, Intrinsics, testing::ValuesIn(InstructionSets()),
                         [](const auto& info) { return info.param.name; });

}  // namespace
}  // namespace kdyno
