// What lowering infers, and what it refuses. tests/property shows that its programs are right.
#include "absl/strings/str_split.h"
#include "core/base/status_matchers.h"
#include "core/op/workload.h"
#include "core/schedule/schedule.h"

namespace kdyno {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::SizeIs;

constexpr Gpu kTuring = {.capability = 75, .threads = 1024, .shared_bytes = 64 << 10};
constexpr Gpu kAmpere = {.capability = 80, .threads = 1024, .shared_bytes = 163 << 10};

Schedule Plain(std::string_view spelling, std::string_view definition = "") {
  return Schedule(ParseWorkload(spelling, definition).value().computation);
}

std::string Text(const Schedule& schedule, const Gpu& gpu = kAmpere) {
  const absl::StatusOr<GpuProgram> program = schedule.Lower(gpu);
  return program.ok() ? ToString(*program) : program.status().ToString();
}

int Count(const std::string& text, std::string_view word) {
  return std::vector<std::string>(absl::StrSplit(text, word)).size() - 1;
}

// A block for each row, whose threads fill `t` and then read it at `column`.
Schedule TwoStages(std::string_view column, int64_t n = 64) {
  Schedule s = Plain(
      absl::StrCat("two:m=8,n=", n),
      absl::StrCat("input x: f32[m, n]\nt[i, j] = x[i, j] * 2\ny[i, j < n] = t[i, ", column, "]"));
  s.Bind("y.i", "blockIdx.x");
  s.ComputeAt("t", "y.i");
  for (const char* loop : {"y.j", "t.j"}) s.Bind(s.Split(loop, 64)[1], "threadIdx.x");
  return s;
}

// Each block takes a row of `a` through shared memory, 32 terms at a time.
Schedule Streamed(int64_t stages) {
  Schedule s = Plain("matmul:m=4,n=32,k=256");
  const std::string copy = s.CacheRead("c", "a");
  const auto [steps, terms] = s.Split("c.k", 32);
  s.Reorder({steps, "c.j", terms});
  s.Bind("c.i", "blockIdx.x");
  s.Bind("c.j", "threadIdx.x");
  s.ComputeAt(copy, steps);
  s.Bind(copy + ".d1", "threadIdx.x");
  s.Pragma(steps, "pipeline_stages", stages);
  return s;
}

TEST(GpuLowerTest, WhatThreadsExchangeIsSharedAndBehindABarrier) {
  EXPECT_THAT(Text(TwoStages("n - 1 - j")),
              AllOf(HasSubstr("allocate shared t"), HasSubstr("bar.sync")));
  EXPECT_THAT(Text(TwoStages("j")),
              AllOf(HasSubstr("allocate t: f32[1, 1]"), Not(HasSubstr("bar.sync"))));
}

TEST(GpuLowerTest, ABarrierThatALoopNeedsOnceComesBeforeIt) {
  EXPECT_THAT(Text(TwoStages("n - 1 - j", 256)), HasSubstr("\n    bar.sync()\n    for y.j0"));
}

TEST(GpuLowerTest, EachStageAtTheRootIsALaunchAndLeavesItsResultInTheWorkspace) {
  Schedule s = TwoStages("n - 1 - j");
  s.ComputeAt("t", "root");
  s.Bind("t.i", "blockIdx.y");
  ASSERT_OK_AND_ASSIGN(const GpuProgram program, s.Lower(kAmpere));
  ASSERT_THAT(program.launches, SizeIs(2));
  EXPECT_EQ(program.launches[0].blocks, 8);
  EXPECT_EQ(program.launches[0].threads, 64);
  EXPECT_EQ(program.workspace.bytes, 8 * 64 * 4);
}

TEST(GpuLowerTest, APipelineTakesOneBarrierAStepAndCopiesAsynchronouslyIfItCan) {
  EXPECT_EQ(Count(Text(Streamed(1)), "bar.sync"), 2);
  const std::string ampere = Text(Streamed(3));
  EXPECT_EQ(Count(ampere, "bar.sync"), 1);
  EXPECT_THAT(ampere,
              AllOf(HasSubstr("shared a_cache: f32[3, 1, 32]"), HasSubstr("wait_group(1)")));
  EXPECT_THAT(Text(Streamed(2), kTuring),
              AllOf(HasSubstr("allocate a_cache.next"), Not(HasSubstr("cp.async"))));
}

TEST(GpuLowerTest, AWarpReducesByShufflesAndSeveralThroughSharedMemory) {
  for (const int64_t threads : {32, 128}) {
    Schedule s = Plain("reduce:shape=8x1000,axes=1");
    const auto [rounds, thread] = s.Split("y.j", threads);
    s.Reorder({thread, rounds});
    s.Bind("y.i", "blockIdx.x");
    s.Bind(thread, "threadIdx.x");
    EXPECT_EQ(Count(Text(s), "shfl"), 5);
    EXPECT_EQ(Count(Text(s), "allocate shared"), threads > 32);
  }
}

TEST(GpuLowerTest, RefusesWhatIsBeyondABlock) {
  Schedule wide = Plain("transpose:shape=40x40");
  wide.Bind("y.i", "threadIdx.y");
  wide.Bind("y.j", "threadIdx.x");
  EXPECT_THAT(wide.Lower(kAmpere), FailsWith("40 x 40 x 1 threads, and the target allows 1024"));
  EXPECT_OK(TwoStages("n - 1 - j", 32768).Lower(kAmpere));
  EXPECT_THAT(TwoStages("n - 1 - j", 32768).Lower(kTuring),
              FailsWith("131072 bytes of shared memory, and the target allows 65536"));
}

TEST(GpuLowerTest, RefusesWhatOnlyACpuCanDo) {
  Schedule parallel = Plain("matmul:m=8,n=8,k=8");
  Schedule prefetching = parallel;
  parallel.Parallel("c.i");
  prefetching.Prefetch("c.i", "a", 1);
  EXPECT_THAT(parallel.Lower(kAmpere), FailsWith("c.i is parallel; on a GPU, bind it"));
  EXPECT_THAT(prefetching.Lower(kAmpere), FailsWith("use the pragma pipeline_stages"));
}

TEST(GpuLowerTest, RefusesBlocksInsideThreads) {
  Schedule s = Plain("matmul:m=8,n=8,k=8");
  s.Bind("c.i", "threadIdx.x");
  s.Bind("c.j", "blockIdx.x");
  EXPECT_THAT(s.Lower(kAmpere), FailsWith("must be among the outermost loops"));
}

TEST(GpuLowerTest, TensorCoresNeedTheirFactorsInSharedMemory) {
  const auto tensorized = [](const std::string& dtype) {
    Schedule s = Plain("matmul:m=13,n=16,k=9,dtype=" + dtype);
    s.Tensorize(s.AsMatmul("c_sum", 16, 16, 16).product + ".i", "mma_" + dtype);
    return s;
  };
  EXPECT_THAT(tensorized("f16").Lower(kTuring), FailsWith("c_sum_left is not in shared memory"));
  EXPECT_THAT(tensorized("bf16").Lower(kTuring), FailsWith("it needs sm_80"));
}

}  // namespace
}  // namespace kdyno
