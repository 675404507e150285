#include "client/cli/inputs/expression.h"

#include <utility>

#include "core/base/status_matchers.h"

namespace kdyno {
namespace {

using testing::ElementsAre;

const std::vector<std::string> kDefines = {"TILE=16", "WIDE=TILE*2u", "ON", "LOOP=LOOP+1",
                                           "T=float"};

TEST(EvaluateIntegers, FollowsTheRulesOfC) {
  EXPECT_THAT(
      EvaluateIntegers("4096/TILE, 2+3*4, (2+3)*4, 1<<2+1, 7-2-1, -7/2, 7 % 4, 0x10>>ON", kDefines)
          .value(),
      ElementsAre(256, 14, 20, 8, 4, -3, 3, 8));
  // As to the preprocessor, this is 64/16*2.
  EXPECT_THAT(EvaluateIntegers("64/WIDE", kDefines).value(), ElementsAre(8));
}

TEST(EvaluateIntegers, HasFunctions) {
  EXPECT_THAT(EvaluateIntegers("cdiv(33, TILE), cdiv(32,TILE), min(3,TILE), max(3, TILE)", kDefines)
                  .value(),
              ElementsAre(3, 2, 3, 16));
}

TEST(EvaluateIntegers, SaysWhatIsWrong) {
  const std::pair<std::string, std::string> cases[] = {
      {"4096/TILES", "TILES has no value"},
      {"LOOP", "LOOP has no value"},
      {"1/(TILE-16)", "divides by zero"},
      {"(1<<62)*2", "overflows"},
      {"1<<64", "a shift must be"},
      {"", "expected a number or a name at the end"},
      {"1,", "expected a number"},
      {"(1", "expected ')'"},
      {"1.5", "at '.5'"},
      {"16x16", "16x16 is not a 64-bit integer"},
      {"cdiv(1)", "cdiv takes two"},
      {std::string(1001, '('), "too long"}};
  for (const auto& [text, cause] : cases) {
    EXPECT_THAT(EvaluateIntegers(text, kDefines), FailsWith(cause));
  }
}

TEST(Substitute, ReplacesWholeNames) {
  EXPECT_EQ(Substitute("ns::TILE_gemm<T, TILE>", kDefines).value(), "ns::TILE_gemm<float, 16>");
}

}  // namespace
}  // namespace kdyno
