#include "core/runner/fixture.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/base/status_matchers.h"
#include "core/runner/input_values.h"

namespace kdyno {
namespace {

using Values = std::vector<double>;
using Function = std::function<double(const Values&)>;

// One input tensor and an output of one element, with a reference.
RunnerInput Reduction(std::string_view dtype, int64_t size, std::string_view result_dtype) {
  RunnerInput input;
  v1::Tensor& in = *input.add_arguments()->mutable_tensor();
  in.set_dtype(dtype);
  in.add_shape(size);
  in.set_role(v1::ROLE_IN);
  v1::Tensor& out = *input.add_arguments()->mutable_tensor();
  out.set_dtype(result_dtype);
  out.set_role(v1::ROLE_OUT);
  input.mutable_check()->mutable_reference();
  return input;
}

Bytes Apply(const Function& function, const RunnerInput& input, const TensorValues& inputs) {
  const std::vector<TensorSpec> tensors = TensorsOf(input);
  return Encode(tensors[1].dtype, Values{function(Decode(tensors[0].dtype, inputs[0]))});
}

struct Judge {
  Judge(RunnerInput judged, const Function& reference, double seconds = 0)
      : input(std::move(judged)) {
    fixture = *BuildFixture(input, nullptr, [&](const TensorValues& inputs, uint64_t) {
      ++reference_calls;
      return ReferenceCall{{"", Apply(reference, input, inputs)}, seconds};
    });
  }

  bool Accepts(const Function& candidate) const {
    std::vector<InputSet> sets = fixture.sets;
    sets.insert(sets.end(), fixture.openings.begin(), fixture.openings.end());
    return std::ranges::none_of(sets, [&](const InputSet& set) {
      return FindWrongResult(TensorsOf(input)[1], Apply(candidate, input, set.inputs),
                             *set.expected[1], {})
          .has_value();
    });
  }

  RunnerInput input;
  Fixture fixture;
  int reference_calls = 0;
};

template <typename Real>
Function SumOfSquares(size_t skip = 0) {
  return [=](const Values& x) {
    Real sum = 0;
    for (size_t i = skip; i < x.size(); ++i)
      sum += static_cast<Real>(x[i]) * static_cast<Real>(x[i]);
    return static_cast<double>(sum);
  };
}

TEST(Fixture, ExactInputsExposeATermDroppedFromASumOfOneSign) {
  const Judge judge(Reduction("f32", 65536, "f32"), SumOfSquares<double>());
  EXPECT_TRUE(judge.Accepts(SumOfSquares<float>()));
  EXPECT_FALSE(judge.Accepts(SumOfSquares<double>(1)));
}

TEST(Fixture, AnExtremeMayNotStartFromZeroOrSkipItsWinner) {
  for (const double sign : {1, -1}) {
    const auto extreme = [=](double start, size_t rank) -> Function {
      return [=](Values x) {
        x.push_back(start);
        std::ranges::partial_sort(x, x.begin() + 2, {}, [&](double v) { return -sign * v; });
        return x[rank];
      };
    };
    const double infinite = -sign * INFINITY;
    const Judge judge(Reduction("f32", 65536, "f32"), extreme(infinite, 0));
    EXPECT_TRUE(judge.Accepts(extreme(-sign * 1e30, 0)));
    EXPECT_FALSE(judge.Accepts(extreme(0, 0)));
    EXPECT_FALSE(judge.Accepts(extreme(infinite, 1)));
  }
}

TEST(Fixture, F64IsHeldToMoreThanF32CanGive) {
  const Judge judge(Reduction("f64", 1024, "f64"), SumOfSquares<long double>());
  EXPECT_TRUE(judge.Accepts(SumOfSquares<double>()));
  EXPECT_FALSE(judge.Accepts(SumOfSquares<float>()));
}

TEST(Fixture, NanMustBeMatchedButHidesNoFault) {
  const auto sum_of = [](double (*term)(double)) -> Function {
    return [=](const Values& x) {
      return std::transform_reduce(x.begin(), x.end(), 0.0, std::plus(), term);
    };
  };
  const Judge judge(Reduction("f32", 64, "f32"), sum_of([](double x) { return std::log(x); }));
  EXPECT_TRUE(judge.Accepts(sum_of([](double x) { return 2 * std::log(std::sqrt(x)); })));
  EXPECT_FALSE(judge.Accepts(sum_of([](double x) { return std::log2(x); })));
  EXPECT_FALSE(judge.Accepts(sum_of([](double x) { return std::log(std::abs(x)); })));
}

TEST(Fixture, InputsNarrowUntilTheReferenceIsFinite) {
  const auto entropy = [](double scale) -> Function {
    return [=](const Values& x) {
      return std::transform_reduce(x.begin(), x.end(), 0.0, std::plus(),
                                   [=](double p) { return scale * std::log(p * (1 - p)); });
    };
  };
  const Judge judge(Reduction("f32", 64, "f32"), entropy(1));
  EXPECT_FALSE(judge.Accepts(entropy(2)));
  EXPECT_EQ(judge.fixture.caveat, "");
}

TEST(Fixture, ACheckThatCanSeeNothingSaysSo) {
  const Judge judge(Reduction("f32", 64, "f32"), [](const Values&) { return NAN; });
  EXPECT_THAT(judge.fixture.caveat, testing::HasSubstr("a weak check"));
}

TEST(Fixture, IntegersWidenWhereSmallOnesShowNothing) {
  const Judge judge(Reduction("i32", 64, "i32"),
                    [](const Values& x) { return std::floor(x[0] / 256); });
  EXPECT_FALSE(judge.Accepts([](const Values&) { return 0; }));
  EXPECT_EQ(judge.fixture.caveat, "");
}

TEST(Fixture, TiesAreNotProvoked) {
  const Judge judge(Reduction("f32", 64, "f32"),
                    [](const Values& x) { return std::ranges::max_element(x) - x.begin(); });
  EXPECT_TRUE(judge.Accepts(
      [](const Values& x) { return std::ranges::minmax_element(x).max - x.begin(); }));
}

TEST(Fixture, GivenTolerancesReplaceTheDerivedOnes) {
  RunnerInput input = Reduction("f32", 1024, "f32");
  input.mutable_check()->set_rtol(0.05);
  const Judge judge(input, SumOfSquares<double>());
  EXPECT_TRUE(judge.Accepts(SumOfSquares<double>(1)));
  EXPECT_FALSE(judge.Accepts(SumOfSquares<double>(200)));
  EXPECT_LE(judge.reference_calls, 8);
}

TEST(Fixture, ASlowReferenceIsCalledLessAndStillJudges) {
  const Judge judge(Reduction("f32", 4096, "f32"), SumOfSquares<double>(), /*seconds=*/60);
  EXPECT_LE(judge.reference_calls, 7);
  EXPECT_TRUE(judge.Accepts(SumOfSquares<float>()));
  EXPECT_FALSE(judge.Accepts(SumOfSquares<double>(1)));
}

TEST(Fixture, AnIntegerOutputMustBeEqual) {
  const auto arg_max = [](const Values& x) {
    return static_cast<double>(std::ranges::max_element(x) - x.begin());
  };
  const Judge judge(Reduction("f32", 100, "i32"), arg_max);
  EXPECT_TRUE(judge.Accepts(arg_max));
  EXPECT_FALSE(judge.Accepts([&](const Values& x) { return arg_max(x) + 1; }));
}

TEST(Fixture, DefaultIntegersAreSafeAsIndicesAndDivisors) {
  RunnerInput input = Reduction("i32", 1000, "i32");
  input.mutable_arguments(1)->mutable_tensor()->add_shape(5);
  input.clear_check();
  ASSERT_OK_AND_ASSIGN(const Fixture fixture, BuildFixture(input, nullptr, nullptr));
  const auto [lowest, highest] =
      std::ranges::minmax(Decode(Dtype::kI32, fixture.sets[0].inputs[0]));
  EXPECT_EQ(lowest, 1);
  EXPECT_EQ(highest, 4);
}

TEST(Fixture, PeersShareOneWhateverTheirLayouts) {
  RunnerInput flat = Reduction("f32", 64, "f32");
  RunnerInput tiled = Reduction("float32", 8, "f32");
  tiled.mutable_arguments(0)->mutable_tensor()->add_shape(8);
  EXPECT_NE(FixtureKey(flat), FixtureKey(tiled));
  flat.mutable_check()->mutable_peers();
  tiled.mutable_check()->mutable_peers();
  EXPECT_EQ(FixtureKey(flat), FixtureKey(tiled));
}

}  // namespace
}  // namespace kdyno
