#include "core/base/status_matchers.h"
#include "core/codegen/machine.h"
#include "core/op/op.h"
#include "core/op/workload.h"
#include "core/search/space.h"

namespace kdyno {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::SizeIs;

GpuProgram Default(std::string_view spelling, std::string_view target = "cuda -arch=sm_80") {
  const Target parsed = Target::Parse(target).value();
  return DefaultSchedule(ParseWorkload(spelling).value().computation, parsed)
      ->Lower(*Machine::Of(parsed)->gpu)
      .value();
}

TEST(GpuSpaceTest, EveryOpsExampleIsOneLaunchOfManyWarps) {
  for (const Op* op : Ops()) {
    if (op->example.empty()) continue;
    const GpuProgram program = Default(op->name + ":" + op->example);
    ASSERT_THAT(program.launches, SizeIs(1)) << op->name;
    EXPECT_GE(program.launches[0].blocks, 16) << op->name;
    EXPECT_EQ(program.launches[0].threads % 32, 0) << op->name;
  }
}

TEST(GpuSpaceTest, ProductsTakeTensorCoresWhereTheyExistWithTheirSumsInRegisters) {
  for (const std::string op :
       {"matmul:m=1000,n=1000,k=1000", "conv2d:n=8,h=28,w=28,ci=64,co=96,k=3"}) {
    for (const char* dtype : {",dtype=f16", ",dtype=bf16", ",dtype=i8"}) {
      EXPECT_THAT(
          ToString(Default(op + dtype + ",bias=true")),
          AllOf(HasSubstr("= mma("), HasSubstr("cp.async"), HasSubstr("allocate product_matmul")))
          << op << dtype;
    }
    EXPECT_THAT(ToString(Default(op)), Not(HasSubstr("= mma(")));
    EXPECT_THAT(ToString(Default(op + ",dtype=bf16", "cuda -arch=sm_75")),
                Not(HasSubstr("= mma(")));
  }
}

TEST(GpuSpaceTest, ALongSumWithOneResultTakesTwoLaunches) {
  const GpuProgram program = Default("reduce:shape=16777216,axes=0");
  ASSERT_THAT(program.launches, SizeIs(2));
  EXPECT_GE(program.launches[0].blocks, 108);
}

TEST(GpuSpaceTest, SamplesKeepWithinASmallTarget) {
  const Target small = *Target::Parse(
      "cuda -arch=sm_80 -max_threads_per_block=128 -max_shared_memory_per_block=8192 "
      "-registers_per_block=8192");
  for (const char* spelling : {"matmul:m=2048,n=2048,k=2048,dtype=f16", "softmax:m=512,n=8192"}) {
    for (uint64_t seed = 0; seed < 10; ++seed) {
      const Schedule sample = *SampleSchedule(ParseWorkload(spelling)->computation, small, seed);
      ASSERT_OK(CheckFits(sample, small));
      for (const GpuProgram program = *sample.Lower(*Machine::Of(small)->gpu);
           const GpuLaunch& launch : program.launches) {
        EXPECT_LE(launch.threads, 128);
        EXPECT_LE(launch.shared.bytes, 8192);
      }
    }
  }
}

TEST(GpuSpaceTest, ATileThatWouldSpillDoesNotFit) {
  const Computation matmul = ParseWorkload("matmul:m=4096,n=4096,k=64")->computation;
  const Schedule roomy = *DefaultSchedule(matmul, *Target::Parse("cuda -arch=sm_80"));
  EXPECT_THAT(CheckFits(roomy, *Target::Parse("cuda -arch=sm_80 -registers_per_block=16384")),
              FailsWith("more than the target's 16384 registers"));
}

}  // namespace
}  // namespace kdyno
