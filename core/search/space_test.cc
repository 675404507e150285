#include "core/search/space.h"

#include <set>

#include "core/base/status_matchers.h"
#include "core/op/op.h"
#include "core/op/workload.h"

namespace kdyno {
namespace {

using ::testing::AllOf;
using ::testing::ContainsRegex;
using ::testing::HasSubstr;
using ::testing::Not;

constexpr std::string_view kAvx2 = "llvm -mcpu=znver3";

std::string DefaultLoops(std::string_view spelling, std::string_view target = kAvx2) {
  const Computation computation = ParseWorkload(spelling).value().computation;
  return ToString(DefaultSchedule(computation, *Target::Parse(target))->Lower().value());
}

TEST(SpaceTest, EveryOpIsVectorizedAndSharedAmongThreads) {
  for (const Op* op : Ops()) {
    if (op->example.empty()) continue;
    const std::string spelling = op->name + ":" + op->example;
    for (const std::string target : {"-mcpu=x86-64", "-mcpu=znver4", "-mcpu=neoverse-n1"}) {
      EXPECT_THAT(DefaultLoops(spelling, "llvm -num-cores=4 " + target),
                  AllOf(HasSubstr("vectorized for"), HasSubstr("parallel for")))
          << spelling << " " << target;
    }
    EXPECT_THAT(DefaultLoops(spelling), Not(HasSubstr("parallel for"))) << spelling;
  }
}

TEST(SpaceTest, ThreadsShareTheTermsOfASingleSum) {
  for (const char* sum : {"reduce:shape=1x256x256,axes=1x2", "reduce:shape=100003,axes=0",
                          "matmul:m=1,n=1,k=65536"}) {
    EXPECT_THAT(DefaultLoops(sum, "llvm -mcpu=znver3 -num-cores=4"),
                AllOf(HasSubstr("vectorized for"), HasSubstr("parallel for")))
        << sum;
  }
}

TEST(SpaceTest, AMatmulFillsTheRegistersAndPacksItsPanel) {
  EXPECT_THAT(DefaultLoops("matmul:m=197,n=768,k=768"),
              AllOf(HasSubstr("allocate c_local: f32[6, 16]"), HasSubstr("allocate b_cache"),
                    Not(HasSubstr("if "))));
}

TEST(SpaceTest, WithFewRowsTheFirstTilePacksThePanel) {
  EXPECT_THAT(
      DefaultLoops("matmul:m=48,n=768,k=768", "llvm -mcpu=znver4"),
      AllOf(HasSubstr("allocate b_cache"), HasSubstr("if c.i0 < 1"), HasSubstr("prefetch")));
}

TEST(SpaceTest, OnlyAPanelThatOverflowsTheCacheHasItsNextBlockFetched) {
  EXPECT_THAT(DefaultLoops("matmul:m=96,n=2048,k=640", "llvm -mcpu=znver4"), HasSubstr("into L2"));
  EXPECT_THAT(DefaultLoops("matmul:m=96,n=256,k=256", "llvm -mcpu=znver4"),
              Not(HasSubstr("into L2")));
}

TEST(SpaceTest, ATransposedPanelIsCopiedAFewRowsAtATime) {
  EXPECT_THAT(DefaultLoops("matmul:m=96,n=256,k=1024,transpose_b=true", "llvm -mcpu=znver4"),
              HasSubstr("vectorized for b_cache.d011 in 0..8:"));
}

TEST(SpaceTest, OnlyAStencilsBordersTestForThem) {
  const std::string loops =
      DefaultLoops("depthwise_conv2d:n=1,h=56,w=56,c=128,k=3,pad=1", "llvm -mcpu=znver4");
  EXPECT_THAT(loops, Not(HasSubstr("x_pad")));
  EXPECT_THAT(loops, ContainsRegex(R"(\] \+ x\[0, y\.oh)"));
}

TEST(SpaceTest, EveryDrawOfAnIntegerProductIsTensorized) {
  const Computation computation =
      ParseWorkload("matmul:m=128,n=768,k=768,dtype=i8").value().computation;
  for (uint64_t seed = 0; seed < 20; ++seed) {
    const Target target = *Target::Parse("llvm -mcpu=znver4");
    EXPECT_THAT(ToString(SampleSchedule(computation, target, seed)->trace()),
                HasSubstr("tensorize"));
  }
}

TEST(SpaceTest, OneRowStreamsThePanelUnpacked) {
  EXPECT_THAT(DefaultLoops("matmul:m=1,n=4096,k=4096"),
              AllOf(HasSubstr("for c.k0 in 0..512"), Not(HasSubstr("b_cache"))));
}

TEST(SpaceTest, OneRowTakesShortStepsOnlyThroughAPanelThatOverflowsTheCache) {
  EXPECT_THAT(DefaultLoops("matmul:m=1,n=4096,k=4096", "llvm -mcpu=znver4"),
              HasSubstr("f32[1, 32, 1]"));
  EXPECT_THAT(DefaultLoops("matmul:m=1,n=512,k=64", "llvm -mcpu=znver4"),
              HasSubstr("f32[1, 128, 1]"));
}

TEST(SpaceTest, WhatFollowsAProductIsDoneOnItsTile) {
  EXPECT_THAT(DefaultLoops("matmul:m=96,n=64,k=64,bias=true,activation=gelu"),
              AllOf(HasSubstr("allocate product: f32[6, 16]"), Not(HasSubstr("affine"))));
}

TEST(SpaceTest, SoftmaxTakesARowAtATime) {
  EXPECT_THAT(DefaultLoops("softmax:m=64,n=500"), HasSubstr("allocate x_exp: f32[1, 500]"));
}

TEST(SpaceTest, IntegerProductsUseTheMachinesIntrinsic) {
  const std::string_view matmul = "matmul:m=64,n=64,k=64,dtype=i8";
  EXPECT_THAT(DefaultLoops(matmul), HasSubstr("dot_i16x2("));
  EXPECT_THAT(DefaultLoops(matmul, "llvm -mcpu=cascadelake"), HasSubstr("dot_u8x4_vnni("));
  EXPECT_THAT(DefaultLoops(matmul, "llvm -mcpu=neoverse-n1"), HasSubstr("dot_i8x4("));
}

TEST(SpaceTest, SeedsGiveDifferentSchedulesThatReplay) {
  const Computation computation = ParseWorkload("matmul:m=512,n=512,k=512").value().computation;
  const Target target = *Target::Parse(kAvx2);
  std::set<std::string> traces;
  for (uint64_t seed = 0; seed < 20; ++seed) {
    ASSERT_OK_AND_ASSIGN(const Schedule drawn, SampleSchedule(computation, target, seed));
    EXPECT_EQ(drawn.trace(), SampleSchedule(computation, target, seed)->trace());
    EXPECT_OK(Schedule::Replay(computation, drawn.trace()));
    traces.insert(ToString(drawn.trace()));
  }
  EXPECT_GT(traces.size(), 15);
}

}  // namespace
}  // namespace kdyno
