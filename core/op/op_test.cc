#include "core/op/op.h"

#include <vector>

#include "absl/hash/hash.h"
#include "core/base/status_matchers.h"

namespace kdyno {
namespace {

using Types = std::vector<TensorType>;

constexpr OpAttrKey<int> kRank{"test.rank"};
const OpAttrRegistrar kLow("matmul", kRank, 1, 5);
const OpAttrRegistrar kHigh("matmul", kRank, 2, 20);
const OpAttrRegistrar kUsual("matmul", kRank, 3);

TEST(Op, TheAttributeOfHighestPriorityWins) {
  EXPECT_THAT(FindOpAttr(*FindOp("matmul"), kRank), ::testing::Pointee(2));
  EXPECT_EQ(FindOpAttr(*FindOp("softmax"), kRank), nullptr);
  EXPECT_THAT(OpAttrKeys(*FindOp("matmul")), ::testing::Contains("test.rank"));
}

TEST(OpDeathTest, NothingIsRegisteredTwice) {
  EXPECT_DEATH(OpRegistrar({.name = "matmul"}), "the op matmul is registered twice");
  EXPECT_DEATH(OpAttrRegistrar("matmul", kRank, 4), "test.rank of matmul at priority 10");
}

TEST(Op, EqualityAndHashGoByName) {
  const Op namesake{.name = "matmul"};
  EXPECT_TRUE(namesake == *FindOp("matmul"));
  EXPECT_FALSE(namesake == *FindOp("softmax"));
  EXPECT_EQ(absl::HashOf(namesake), absl::HashOf(*FindOp("matmul")));
}

TEST(Op, ATypeRelationGivesTheResultOrTheMisfit) {
  const Op& matmul = *FindOp("matmul");
  ASSERT_OK_AND_ASSIGN(const FieldValues fields,
                       FieldValues::Parse(matmul.fields, "m=2,n=3,k=4,dtype=i8"));
  const TensorType a{Dtype::kI8, {2, 4}};
  ASSERT_OK_AND_ASSIGN(const TensorType c,
                       InferType(matmul, Types{a, {Dtype::kI8, {4, 3}}}, fields));
  EXPECT_EQ(ToString(c), "i32[2, 3]");
  EXPECT_THAT(InferType(matmul, Types{a, a}, fields),
              FailsWith("b must be i8[4, 3], not i8[2, 4]"));
  EXPECT_THAT(InferType(matmul, Types{a}, fields), FailsWith("take 2 inputs, not 1"));
  EXPECT_THAT(InferType(*FindOp("exp"), Types{a}), FailsWith("not i8"));
}

TEST(Op, AChainOfRelationsIsNotPrimitive) {
  const Op fused{.name = "multiply_add",
                 .type = {{"a", "b", "c"},
                          {BroadcastRelation({"a", "b"}, "t", {Dtype::kF32}),
                           BroadcastRelation({"t", "c"}, "y", {Dtype::kF32})}},
                 .num_inputs = 3};
  EXPECT_FALSE(IsPrimitiveOp(fused));
  EXPECT_TRUE(IsPrimitiveOp(*FindOp("matmul")));
  ASSERT_OK_AND_ASSIGN(
      const TensorType y,
      InferType(fused, Types{{Dtype::kF32, {3, 1}}, {Dtype::kF32, {4}}, {Dtype::kF32, {2, 1, 1}}}));
  EXPECT_EQ(ToString(y), "f32[2, 3, 4]");
}

}  // namespace
}  // namespace kdyno
