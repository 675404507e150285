#include "core/op/index.h"

#include <algorithm>
#include <array>
#include <functional>

#include "core/base/random.h"
#include "gtest/gtest.h"

namespace kdyno {
namespace {

const Var kI = {"i", 5};
const Var kJ = {"j", 8};
const Var kK = {"k", 3};

TEST(IndexTest, RangesDecideDivisions) {
  const Index position = Index(kI) * 8 + kJ;
  EXPECT_EQ(FloorDiv(position, 8).ToString(), "i");
  EXPECT_EQ(Mod(position, 8).ToString(), "j");
  EXPECT_EQ(FloorDiv(position, 16).ToString(), "i / 2");
  EXPECT_EQ(Mod(position, 16).ToString(), "(i % 2) * 8 + j");
  EXPECT_EQ(FloorDiv(position, 7).ToString(), "(i * 8 + j) / 7");
  EXPECT_EQ(Min(position, 39).ToString(), "i * 8 + j");
}

TEST(IndexTest, FlattenUndoesAFusedLoop) {
  const Index fused = Var{"f", 105};
  const std::array subscripts = {FloorDiv(fused, 35), Mod(FloorDiv(fused, 7), 5), Mod(fused, 7)};
  EXPECT_EQ(Flatten(subscripts, DenseStrides(std::array<int64_t, 3>{3, 5, 7})).ToString(), "f");
}

TEST(IndexTest, AStrideIsKnownOnlyOutsideDivisions) {
  const Index index = Index(kI) * -3 + FloorDiv(kJ, 2);
  EXPECT_EQ(index.StrideOf("i"), -3);
  EXPECT_EQ(index.StrideOf("j"), std::nullopt);
  EXPECT_EQ(index.StrideOf("k"), 0);
}

TEST(IndexTest, SimplifyKeepsTheStricterOfTwins) {
  EXPECT_EQ(ToString(*Simplify({kI, Index(kJ) - 1, Index(kJ) - 3, 2 - Index(kI)})),
            "j >= 3 && i < 3");
  EXPECT_EQ(Simplify({kI, Index(kJ) - 8}), std::nullopt);
}

// An Index, and the same arithmetic on plain numbers.
struct Twin {
  Index index;
  std::function<int64_t(const std::array<int64_t, 3>&)> value;
};

Twin Draw(Random& random, int depth) {
  const int64_t n = 1 + random.Below(12);
  if (depth == 0) {
    const int64_t which = random.Below(3);
    return {std::array{kI, kJ, kK}[which], [=](const auto& at) { return at[which]; }};
  }
  const auto [a, x] = Draw(random, depth - 1);
  const auto [b, y] = Draw(random, random.Below(depth));
  const auto remainder = [=](int64_t value) { return (value % n + n) % n; };
  switch (random.Below(8)) {
    case 0:
      return {a - n, [=](const auto& at) { return x(at) - n; }};
    case 1:
      return {a - b, [=](const auto& at) { return x(at) - y(at); }};
    case 2:
      return {FloorDiv(a, n), [=](const auto& at) { return (x(at) - remainder(x(at))) / n; }};
    case 3:
      return {Mod(a, n), [=](const auto& at) { return remainder(x(at)); }};
    case 4:
      return {Min(a, b), [=](const auto& at) { return std::min(x(at), y(at)); }};
    case 5:
      return {Max(a, b), [=](const auto& at) { return std::max(x(at), y(at)); }};
    default:
      return {Flatten(std::array{a, b}, std::array<int64_t, 2>{n, 1}),
              [=](const auto& at) { return x(at) * n + y(at); }};
  }
}

TEST(IndexTest, SimplifyingKeepsEveryValueAndBoundsIt) {
  Random random(1);
  for (int i = 0; i < 3000; ++i) {
    const Twin twin = Draw(random, 1 + i % 5);
    for (int point = 0; point < 12; ++point) {
      const std::array at = {random.Below(5), random.Below(8), random.Below(3)};
      const int64_t value = twin.value(at);
      // In two steps, so that what is left of it is simplified again.
      const Index partly = Substitute(twin.index, {{"j", at[1]}});
      ASSERT_EQ(Substitute(partly, {{"i", at[0]}, {"k", at[2]}}).AsConstant(), value)
          << twin.index.ToString();
      ASSERT_TRUE(twin.index.min() <= value && value <= twin.index.max()) << twin.index.ToString();
    }
  }
}

}  // namespace
}  // namespace kdyno
