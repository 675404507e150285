#include "core/op/notation/notation.h"

#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/substitute.h"
#include "core/base/random.h"
#include "core/base/status_matchers.h"
#include "core/op/op_type.h"

namespace kdyno {
namespace {

using ::testing::HasSubstr;

// One line a stage, as in "c f32[2, 3] k<4 = a[i, k] * b[k, j]", or else the error.
std::string Stages(std::string_view text, std::string_view fields = {}) {
  const absl::StatusOr<Instance> instance = Instantiate("t", text, fields);
  if (!instance.ok()) return std::string(instance.status().message());
  return absl::StrJoin(
      instance->computation.stages, "\n", [](std::string* out, const Stage& stage) {
        absl::StrAppend(out, stage.name, " ",
                        ToString(TensorType{stage.value.dtype(), stage.tensor().shape}));
        for (const Var& axis : stage.reduction_axes)
          absl::StrAppend(out, " ", axis.name, "<", axis.extent);
        absl::StrAppend(out, " = ", ToString(stage.value));
      });
}

std::string OfX(std::string_view stages) {
  return Stages(absl::StrCat("input x: f32[8]\n", stages));
}

TEST(Notation, OneLineIsAWholeDefinition) {
  EXPECT_EQ(Stages("C[i,j] += A[i,k] * B[k,j]", "i=2,j=3,k=4"),
            "C f32[2, 3] k<4 = A[i, k] * B[k, j]");
  EXPECT_EQ(Stages("y[i,j] = j <= i ? x[i,j] : 0", "i=2,j=3"),
            "y f32[2, 3] = (i - j >= 0 ? x[i, j] : 0)");
}

TEST(Notation, AnIndexMayShareTheNameOfItsSize) {
  EXPECT_EQ(Stages("input A: f32[m, k], B: f32[k, n]; C[m, n] += A[m, k] * B[k, n]", "m=2,n=3,k=4"),
            "C f32[2, 3] k<4 = A[m, k] * B[k, n]");
  EXPECT_THAT(Stages("input x: f32[n]; y += x[n] / n", "n=4"),
              HasSubstr("both a size and an index"));
  EXPECT_THAT(Stages("param row; input x: f32[4]; y += x[row]", "row=4"),
              HasSubstr("out of bounds"));
}

TEST(Notation, ParametersTakeTheTypeOfTheirDefault) {
  constexpr std::string_view kText =
      "param t = f32, shift = -1.5, m = n\ninput x: t[n]\nlet half = m / 2\ny[i < half] = x[i] + "
      "shift";
  EXPECT_EQ(Stages(kText, "n=5"), "y f32[2] = x[i] + -1.5");
  EXPECT_EQ(Stages(kText, "n=5,m=6,t=f64,shift=2"), "y f64[3] = x[i] + 2");
  EXPECT_EQ(Instantiate("t", kText, "t=float64,shift=-1.50,m=5,n=5")->fields, "n=5,t=f64");
  EXPECT_EQ(Stages(kText), "t: give a value for n (a positive integer)");
}

TEST(Notation, HalvesAreOnlyStored) {
  EXPECT_EQ(Stages("input x: f16[8]; y += x[i]"),
            "y_sum f32[] i<8 = f32(x[i])\ny f16[] = f16(y_sum[])");
  EXPECT_EQ(Stages("input x: bf16[8]; t[i] = x[i] * 2; y[i] = t[i] + 1"),
            "t f32[8] = f32(x[i]) * 2\ny bf16[8] = bf16(t[i] + 1)");
  EXPECT_EQ(Stages("input x: f16[8]; y += f32(x[i])"), "y f32[] i<8 = f32(x[i])");
}

TEST(Notation, NarrowIntegersWiden) {
  EXPECT_EQ(Stages("input a: u8[4], b: i8[4]; y += a[i] * b[i]"),
            "y i32[] i<4 = i32(a[i]) * i32(b[i])");
  EXPECT_EQ(Stages("input a: i8[4]; y[i] = max(a[i], 0)"), "y i8[4] = max(a[i], 0)");
  EXPECT_EQ(Stages("input a: i8[4]; y[i] = max(a[i], 200)"), "y i32[4] = max(i32(a[i]), 200)");
  EXPECT_EQ(Stages("input a: i32[4]; y[i] = i8(a[i] >> 3)"), "y i8[4] = i8(a[i] >> 3)");
}

TEST(Notation, ValuesDivideExactlyAndSubscriptsRoundDown) {
  EXPECT_EQ(OfX("y[i < 16] = x[i / 2] * (1 / 4)"), "y f32[16] = x[i / 2] * 0.25");
}

TEST(Notation, ConditionsOnValuesSelect) {
  EXPECT_EQ(OfX("y[i] = x[i] > 0 ? x[i] : -x[i]"), "y f32[8] = select(0 < x[i], x[i], x[i] * -1)");
}

TEST(Notation, DropsAStageThatAParameterRulesOut) {
  EXPECT_EQ(OfX("param on = 0; t[i] = x[i] * 2; y[i] = on == 1 ? t[i] : x[i]"), "y f32[8] = x[i]");
}

TEST(Notation, AcceptsGuardedReads) {
  for (const char* stage : {
           "y[i < 10] = 1 <= i < 9 ? x[i - 1] : 0",
           "y[i < 10] = i == 0 || i == 9 ? 0 : x[i - 1]",
           "y[i < 9] = i != 8 ? x[i] : 0",
           "y[i < 16] = !(i >= 8) ? x[i] : x[i - 8]",
           "y[i < 10] = i < 8 && x[i] > 0 ? x[i] : 0",
           "y[i < 99] = x[min(max(i - 3, 0), 7)]",
           ("y[i < 2000000] += (i - r) % 2 == 0 && 0 <= i - r < 16 ? x[(i - r) / 2] : 0 for r < "
            "2000000"),
           "y[i < 1000000, j < 1000000] = i < j && j <= 8 ? x[i] : 0",
       }) {
    EXPECT_OK(Instantiate("t", absl::StrCat("input x: f32[8]\n", stage))) << stage;
  }
}

TEST(Notation, ShowsWhereAReadIsOutOfBounds) {
  EXPECT_EQ(
      OfX("\ty[i < 7] += x[i + r] for r < 3"),
      "t:2:14: this read is out of bounds: at i = 6, r = 2 it is x[8], but x has the shape [8]\n"
      "  \ty[i < 7] += x[i + r] for r < 3\n"
      "  \t            ^");
  EXPECT_THAT(OfX("y[i < 10] = i < 9 ? x[i - 1] : 0"), HasSubstr("at i = 0 it is x[-1]"));
  EXPECT_THAT(OfX("y[i < 10] = x[0] > 0 ? x[i] : 0"), HasSubstr("at i = 8 it is x[8]"));
}

TEST(Notation, RefusesJustTheReadsThatEnumerationFindsOutOfBounds) {
  Random random(1);
  const auto draw = [&](int low, int high) {
    return low + static_cast<int>(random.Bits() % (high - low + 1));
  };
  int refused = 0;
  for (int round = 0; round < 500; ++round) {
    const int a = draw(-3, 3), b = draw(-3, 3), c = draw(-4, 4), divisor = draw(1, 3);
    const int low = draw(-1, 2), high = draw(4, 26), period = draw(1, 3), skipped = draw(0, 12);
    bool outside = false;
    for (int i = 0; i < 12; ++i) {
      for (int j = 0; j < 5; ++j) {
        const int t = a * i + b * j + c;
        const bool reads = low <= t && t < high && (t % period == 0 || i == skipped);
        outside |= reads && (t < 0 || t / divisor >= 8);
      }
    }
    const std::string stage = absl::Substitute(
        "y[i < 12, j < 5] = $1 <= $0 < $2 && ($0 % $3 == 0 || i == $4) ? x[$0 / $5] : 0",
        absl::Substitute("($0 * i + $1 * j + $2)", a, b, c), low, high, period, skipped, divisor);
    EXPECT_THAT(OfX(stage), HasSubstr(outside ? "is out of bounds" : "y f32[12, 5] =")) << stage;
    refused += outside;
  }
  EXPECT_GT(refused, 50);
  EXPECT_LT(refused, 450);
}

TEST(Notation, ErrorsNameTheirPlaceAndCause) {
  for (const auto& [stages, error] : std::vector<std::pair<std::string, std::string>>{
           {"", "t:1:16: expected a stage"},
           {"y[i] = x[i", "t:2:11: expected ',' or ']'"},
           {"y[i] = x[i] x[i]", "t:2:13: expected an operator or a new line"},
           {"y[i] = 2x[i]", "t:2:8: this is not a number"},
           {"y[i] = X[i]", "t:2:8: unknown name 'X': did you mean 'x'?"},
           {"y[i] = epx(x[i])", "t:2:8: unknown function 'epx'"},
           {"y[i] = exp(x[i], 2)", "t:2:8: exp takes 1 input, not 2"},
           {"y[i] = x[i, i]", "t:2:8: x takes 1 subscript, not 2"},
           {"y[i] = x[i] + x[j]", "t:2:17: the index 'j' is not on the left"},
           {"y[i] = x[i + 1]", "t:2:3: no subscript is just 'i'"},
           {"input z: f32[9]; y[i] = x[i] + z[i]", "i has the extent 8 in x but 9 in z"},
           {"y[i, i] = x[i]", "t:2:6: the index 'i' is listed twice"},
           {"y[i] = x[i]; y[i] += x[i]", "t:2:14: 'y' is already defined"},
           {"y[i] = y[i] + x[i]", "t:2:8: unknown name 'y'"},
           {"y[i < 2, j < 2] = x[i * j]", "multiplied only by a constant"},
           {"y[i < 2] = x[i / 0]", "a divisor must be a constant from 1"},
           {"y[i < 2] = x[x[i]]", "cannot depend on a tensor"},
           {"let mean = 1 / 8; y += x[i] * mean", "t:2:14: integers round down here"},
           {"y[i < 0] = 1", "an extent must be from 1"},
           {"y[i] = x[i] ? 1 : 0", "expected a condition"},
           {"y[i] = i32(x[i]) / 2", "'/' takes floats"},
           {"t[i] = x[i]; y[i] = x[i]; output y", "t is neither read nor an output"},
           {"input z: f33[2]; y[i] = z[i]", "t:2:10: unknown dtype 'f33'"},
           {"y = x[99999999999999999999]", "too large"},
           {"y[i < 2] = x[i * 2000000000 * 2000000000 * 2000000000]", "too large"},
           {"y[i < 2] = x[-i / 2000000000 / 2000000000 / 2000000000]", "too large"},
           {"y[i < 2000000000, j < 20000] = 1", "y is too large"},
           {"y = " + std::string(30000, '('), "too long or too deep"},
           {"y = " + std::string(30000, '-'), "too long or too deep"},
           {"y = " + absl::StrJoin(std::vector(20000, 1), "+"), "too long or too deep"},
           {std::string(70000, ' '), "at most 65536 bytes"},
       }) {
    EXPECT_THAT(OfX(stages), HasSubstr(error));
  }
}

TEST(Notation, RefusesConditionsThatMultiplyWithoutEnd) {
  std::string value = "x[0]";
  for (int i = 0; i < 40; ++i) value = absl::StrCat("(i == 1 || i == 5 ? ", value, " : 0)");
  EXPECT_THAT(OfX("y[i < 9] = " + value), HasSubstr("grows too large"));
}

TEST(Notation, DamagedTextIsAcceptedOrRefusedWithItsName) {
  const std::string text =
      "param p = 1, t = f16\ninput x: t[n], w: i8[3]\nlet o = n + 2 * p\n"
      "q[i < o] = p <= i < n + p && i % 2 != 1 ? x[i - p] : -inf\n"
      "y[i < n] max= exp(q[i + r]) * (w[r] >> 1) / 2.5 for r < 3\noutput y";
  ASSERT_OK(Instantiate("t", text, "n=9"));
  Random random(2);
  for (int round = 0; round < 5000; ++round) {
    std::string damaged = text;
    for (int edits = 1 + round % 3; edits > 0; --edits) {
      damaged.replace(random.Bits() % damaged.size(), random.Bits() % 3,
                      text.substr(random.Bits() % text.size(), random.Bits() % 5));
    }
    const absl::Status status = Instantiate("t", damaged, "n=9").status();
    ASSERT_TRUE(status.ok() ||
                (absl::IsInvalidArgument(status) && status.message().starts_with("t:")))
        << damaged << status;
  }
}

}  // namespace
}  // namespace kdyno
