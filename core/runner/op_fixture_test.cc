#include "core/runner/op_fixture.h"

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/substitute.h"
#include "core/base/status_matchers.h"
#include "core/op/reference/evaluate.h"
#include "core/runner/input.h"
#include "core/runner/op_arguments.h"
#include "core/runner/result.h"

namespace kdyno {
namespace {

using testing::HasSubstr;

constexpr int64_t kPlenty = int64_t{1} << 30;

RunnerInput InputFor(std::string_view spelling, std::string_view definition = {}) {
  RunnerInput input;
  input.mutable_kernel()->set_artifact(std::string(64, '0'));
  SetOp(ParseWorkload(spelling, definition).value(), input);
  return input;
}

Fixture FixtureOf(const RunnerInput& input) {
  return BuildOpFixture(input, nullptr, kPlenty, nullptr).value();
}

// Whether a kernel that computes `mistake` exactly would pass for `meant`.
bool PassesFor(const Computation& meant, const Computation& mistake) {
  return std::ranges::all_of(InputSetsFor(meant).value(), [&](const InputSet& set) {
    const auto inputs = std::span(set.inputs).first(meant.inputs.size());
    const Bytes output = reference::Evaluate(mistake, inputs)->front().ToBytes();
    return CheckOutputs(meant, set, {&output, 1}).ok();
  });
}

TEST(OpFixture, AnExtremeMayNotStartFromZeroOrSkipTerms) {
  for (const std::string_view dtype : {"f32", "i32"}) {
    for (const std::string_view pick : {"max", "min"}) {
      const auto rows = [&](std::string_view stages) {
        const std::string text = absl::StrCat("input x: $0[16, 2, 65536]\n", stages);
        return ParseWorkload("rows", absl::Substitute(text, dtype, pick)).value().computation;
      };
      const Computation meant = rows("y[i] $1= x[i, j, k]");
      EXPECT_TRUE(PassesFor(meant, rows("t[i, j] $1= x[i, j, k]; y[i] $1= t[i, j]")));
      EXPECT_FALSE(PassesFor(meant, rows("y[i] $1= $1(x[i, j, k], 0)"))) << dtype << pick;
      EXPECT_FALSE(PassesFor(meant, rows("y[i] $1= x[i, 0, k]"))) << dtype << pick;
    }
  }
}

TEST(OpFixture, ANormNeedsItsOwnEpsilon) {
  for (const std::string_view op : {"layer_norm", "rms_norm"}) {
    for (const std::string_view dtype : {"f32", "f16", "bf16"}) {
      const auto norm = [&](std::string_view eps) {
        return ParseWorkload(absl::StrCat(op, ":m=4,n=768,dtype=", dtype, ",eps=", eps))
            .value()
            .computation;
      };
      EXPECT_TRUE(PassesFor(norm("1e-5"), norm("1e-5")));
      EXPECT_FALSE(PassesFor(norm("1e-5"), norm("0"))) << op << dtype;
      EXPECT_FALSE(PassesFor(norm("1e-6"), norm("1e-5"))) << op << dtype;
    }
  }
}

TEST(OpFixture, TheFirstIntegersHaveZeroAndBothExtremes) {
  for (const Dtype dtype : {Dtype::kI8, Dtype::kU8, Dtype::kI16, Dtype::kI32, Dtype::kU32}) {
    const DtypeInfo& info = InfoOf(dtype);
    const Fixture fixture =
        FixtureOf(InputFor("copy", absl::StrCat("input x: ", info.name, "[12]; y[i] = x[i]")));
    const std::vector<double> values = Decode(dtype, fixture.sets[0].inputs[0]);
    for (const double edge : {info.lowest, 0.0, info.highest}) {
      EXPECT_THAT(values, testing::Contains(edge)) << info.name;
    }
    EXPECT_THAT(fixture.sets[0].expected[1]->tolerances, testing::IsEmpty());
  }
}

TEST(OpFixture, ACheckThatCanSeeLittleSaysSo) {
  EXPECT_EQ(FixtureOf(InputFor("softmax:m=4,n=2")).caveat, "");
  EXPECT_THAT(FixtureOf(InputFor("softmax:m=4,n=1")).caveat, HasSubstr("one value would pass"));
  EXPECT_THAT(FixtureOf(InputFor("softmax:m=1,n=65536")).caveat, HasSubstr("a sum of 65536"));
  EXPECT_THAT(FixtureOf(InputFor("reduce:shape=4x64,axes=1,op=max")).caveat, HasSubstr("winners"));
  EXPECT_EQ(FixtureOf(InputFor("reduce:shape=16x64,axes=1,op=max")).caveat, "");
  // Its sums are exact on small integers.
  EXPECT_EQ(FixtureOf(InputFor("matmul:m=1,n=2,k=65536")).caveat, "");
}

TEST(OpFixture, GivenTolerancesReplaceTheDerivedOnes) {
  RunnerInput input = InputFor("matmul:m=2,n=2,k=2");
  input.mutable_check()->set_atol(0.25);
  EXPECT_THAT(FixtureOf(input).sets[0].expected[2]->tolerances, testing::Each(0.25));
}

TEST(OpFixture, StopsWhenCancelledAndStaysWithinMemory) {
  const RunnerInput input = InputFor("matmul:m=1024,n=1024,k=1");
  const auto failure = [&](int64_t bytes, bool cancelled) {
    return ResultOf(BuildOpFixture(input, nullptr, bytes, [=] { return cancelled; }).status())
        .value();
  };
  EXPECT_EQ(failure(kPlenty, true).status(), v1::STATUS_CANCELLED);
  EXPECT_EQ(failure(64 << 20, false).status(), v1::STATUS_REFERENCE_ERROR);
  EXPECT_THAT(failure(64 << 20, false).message(), HasSubstr("the worker can spare 64 MiB"));
}

TEST(OpFixture, ChecksOutputsWithoutARunner) {
  const Computation computation =
      ParseWorkload("twice", "input x: f32[3]; y[i] = 2 * x[i]")->computation;
  ASSERT_OK_AND_ASSIGN(const std::vector<InputSet> sets, InputSetsFor(computation));
  ASSERT_EQ(sets.size(), 3);
  for (const InputSet& set : sets) {
    std::vector<double> y = Decode(Dtype::kF32, set.inputs[0]);
    for (double& value : y) value *= 2;
    EXPECT_OK(CheckOutputs(computation, set, std::vector{Encode(Dtype::kF32, y)}));
    y[2] *= 1.001;
    EXPECT_THAT(CheckOutputs(computation, set, std::vector{Encode(Dtype::kF32, y)}).message(),
                HasSubstr("argument 1 at [2]"));
  }
}

TEST(ValidateOp, AnInputMustHaveItsOpsArguments) {
  RunnerInput input = InputFor("matmul:m=2,n=3,k=4");
  input.mutable_arguments(1)->mutable_tensor()->set_dtype("float32");
  EXPECT_OK(ValidateInput(input));
  input.mutable_arguments(1)->mutable_tensor()->set_shape(0, 5);
  EXPECT_EQ(ValidateInput(input).message(),
            "argument 1 is an input f32:5x3, but b of matmul:m=2,n=3,k=4 is an input f32:4x3");
  input.mutable_check()->mutable_op()->set_spelling("");
  EXPECT_THAT(ValidateInput(input).message(), HasSubstr("op: unknown op"));
}

}  // namespace
}  // namespace kdyno
