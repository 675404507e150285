#include "core/schedule/schedule.h"

#include <functional>
#include <set>

#include "core/base/status_matchers.h"
#include "core/op/workload.h"

namespace kdyno {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;

Computation Of(std::string_view spelling) { return ParseWorkload(spelling).value().computation; }

Computation Matmul() { return Of("matmul:m=20,n=32,k=12"); }

std::string Printed(const Schedule& schedule) {
  const absl::StatusOr<Program> program = schedule.Lower();
  return program.ok() ? ToString(*program) : program.status().ToString();
}

TEST(ScheduleTest, PlainLoopsFollowTheAxes) {
  EXPECT_EQ(Printed(Schedule(Matmul())), R"(kernel(a: f32[20, 12], b: f32[12, 32]) -> c: f32[20, 32]
  for c.i in 0..20:
    for c.j in 0..32:
      c[c.i, c.j] = 0
      for c.k in 0..12:
        c[c.i, c.j] = c[c.i, c.j] + a[c.i, c.k] * b[c.k, c.j]
)");
}

TEST(ScheduleTest, ASerialTailIsALoopBound) {
  Schedule s(Matmul());
  EXPECT_THAT(s.Split("c.i", 6), ElementsAre("c.i0", "c.i1"));
  EXPECT_THAT(Printed(s),
              AllOf(HasSubstr("for c.i1 in 0..min(6, 20 - c.i0 * 6):"), Not(HasSubstr("if "))));
}

TEST(ScheduleTest, ATileInRegistersHasItsOwnTail) {
  Schedule s(Of("matmul:m=8,n=16,k=12"));
  const std::string local = s.CacheWrite("c");
  const auto [i0, i1] = s.Split("c.i", 3);
  s.ComputeAt(local, i0);
  s.Reorder({"c_local.k", "c_local.i", "c_local.j"});
  s.Unroll("c_local.i");
  s.Vectorize("c_local.j");
  s.Unroll(i1);
  const std::string loops = Printed(s);
  EXPECT_THAT(loops, AllOf(HasSubstr("for c.i0 in 0..2:\n    allocate c_local: f32[3, 16]"),
                           HasSubstr("unrolled for c_local.i in 0..3:"),
                           HasSubstr("unrolled for c_local.i in 0..2:"),
                           HasSubstr("a[c_local.i + 6, c_local.k]"), Not(HasSubstr("if "))));
}

TEST(ScheduleTest, TheInsideOfAPaddedImageHasNoTests) {
  Schedule s(Of("conv1d:n=1,w=40,ci=2,co=2,k=3,pad=1"));
  s.Inline("x_pad");
  s.Unroll("y.kw");
  EXPECT_THAT(Printed(s), AllOf(HasSubstr("for y.ow in 0..38:"), HasSubstr("y[0, 39, y.co]"),
                                Not(HasSubstr("y.ow + y.kw >="))));
}

TEST(ScheduleTest, FusedLoopsCountThroughBoth) {
  Schedule s(Matmul());
  s.Parallel(s.Fuse({"c.i", "c.j"}));
  EXPECT_THAT(Printed(s), AllOf(HasSubstr("parallel for c.i_j in 0..640:"),
                                HasSubstr("c[c.i_j / 32, c.i_j % 32] = 0")));
}

TEST(ScheduleTest, PackingMakesPanels) {
  Schedule s(Matmul());
  const auto [j0, j1, j2] = s.Split("c.j", 2, 8);
  s.Reorder({j0, "c.i", j1, "c.k", j2});
  s.ComputeAt(s.CacheRead("c", "b"), j0);
  const auto [panel, lane] = s.Split("b_cache.d1", 8);
  s.Pack({panel, "b_cache.d0", lane});
  EXPECT_THAT(Printed(s), AllOf(HasSubstr("allocate b_cache: f32[2, 12, 8]"),
                                HasSubstr("* b_cache[c.j1, c.k, c.j2]")));
}

TEST(ScheduleTest, AWiderCopyIsNotNarrowedAgain) {
  Schedule s(Of("matmul:m=2,n=3,k=4,dtype=i8"));
  s.CacheRead("c", "b", Dtype::kI16);
  EXPECT_THAT(Printed(s), AllOf(HasSubstr("allocate b_cache: i16[4, 3]"),
                                HasSubstr("* i32(b_cache[c.k, c.j])")));
}

TEST(ScheduleTest, RfactorKeepsAPartialResultForEachIteration) {
  Schedule s(Matmul());
  EXPECT_EQ(s.Rfactor(s.Split("c.k", 5)[1]), "c_partial");
  EXPECT_THAT(s.LoopsOf("c_partial"),
              ElementsAre("c_partial.i", "c_partial.j", "c_partial.k1", "c_partial.k0"));
  EXPECT_THAT(Printed(s), AllOf(HasSubstr("allocate c_partial: f32[20, 32, 5]"),
                                HasSubstr("c[c.i, c.j] + c_partial[c.i, c.j, c.k1]")));
}

TEST(ScheduleTest, AStageComputesOnlyWhatItsLoopReads) {
  Schedule s(Of("conv1d:n=1,w=40,ci=2,co=2,k=3,pad=1"));
  s.ComputeAt("x_pad", s.Split("y.ow", 8)[0]);
  EXPECT_EQ(s.ExtentOf("x_pad.w"), 10);
  EXPECT_THAT(Printed(s), HasSubstr("allocate x_pad: f32[1, 10, 2]"));
}

TEST(ScheduleTest, AttributesShowInTheLoops) {
  Schedule s(Matmul());
  s.CacheRead("c", "b");
  s.StorageAlign("b_cache.d0", 16, 1);
  s.Bind("c.i", "blockIdx.x");
  s.Prefetch("c.i", "a", 2);
  s.Pragma("c.i", "auto_unroll_max_step", 12);
  EXPECT_THAT(Printed(s),
              AllOf(HasSubstr("b_cache: f32[12, 32] with strides [33, 1]"),
                    HasSubstr("for c.i in 0..20 bound to blockIdx.x:\n    prefetch a[c.i + 2, 0]"),
                    HasSubstr("\n    for c.j in"), HasSubstr("unrolled for c.k in")));
}

TEST(ScheduleTest, ASpreadPrefetchGivesEachInnerIterationItsShareOfTheLines) {
  const auto spread_over = [](int64_t levels) {
    Schedule s(Of("matmul:m=8,n=16,k=64"));
    const auto [blocks, rows] = s.Split("c.i", 2);
    s.Reorder({blocks, rows, "c.k", "c.j"});
    s.Vectorize("c.j");
    s.Prefetch(blocks, "a", 1);
    s.Pragma(blocks, "spread_prefetch", levels);
    return Printed(s);
  };
  EXPECT_THAT(spread_over(1),
              HasSubstr("prefetch a[c.i0 * 2 + c.i1 + 2, c.i0.fetch * 16] into L2"));
  EXPECT_THAT(spread_over(9),
              HasSubstr("prefetch a[c.i0 * 2 + c.i1 + 2, (c.k / 16) * 16] into L2"));
}

Schedule ReadyToTensorize(std::string_view spelling) {
  Schedule s(Of(spelling));
  const auto [j0, j1] = s.Split("c.j", 8);
  const auto [k0, k1] = s.Split("c.k", 4);
  s.Reorder({j0, k0, j1, k1});
  return s;
}

TEST(ScheduleTest, WholeTilesAreTensorizedAndPartialOnesAreNot) {
  Schedule s = ReadyToTensorize("matmul:m=2,n=16,k=14,dtype=i8");
  s.CacheRead("c", "b");
  const auto [k0, k1] = s.Split("b_cache.d0", 4);
  s.Pack({k0, "b_cache.d1", k1});
  s.Tensorize("c.j1", "dot_i8x4");
  EXPECT_THAT(Printed(s), AllOf(HasSubstr("for c.k0 in 0..3:\n        dot_i8x4(&a[c.i, c.k0 * 4], "
                                          "&b_cache[c.k0, c.j0 * 8, 0], &c[c.i, c.j0 * 8])"),
                                HasSubstr("unrolled for c.k1 in 0..2:")));
}

TEST(ScheduleTest, TensorizeSaysWhatDoesNotMatch) {
  for (const auto& [spelling, intrinsic, reason] :
       {std::tuple("matmul:m=2,n=16,k=12,dtype=i8", "dot_i8x4", "c.j1 to step through b by 4"),
        {"matmul:m=2,n=16,k=12,dtype=i8", "dot_i16x2", "makes [8] sums of [2] terms"},
        {"matmul:m=2,n=16,k=12", "dot_i8x4", "in i32 where the stage has"},
        {"matmul:m=2,n=16,k=12", "dot", "there are dot_i8x4,"}}) {
    Schedule s = ReadyToTensorize(spelling);
    s.Tensorize("c.j1", intrinsic);
    EXPECT_THAT(s.status(), FailsWith(reason));
  }
}

TEST(ScheduleTest, AnIllegalStepIsRefusedWithItsReason) {
  const std::pair<Trace, const char*> cases[] = {
      {{{"split", {"y.q", 2}}}, "step 1, split(y.q, 2): there is no loop 'y.q'; y has i, j"},
      {{{"split", {"i", 2}}}, "write it as STAGE.LOOP"},
      {{{"split", {"y.i", 0}}}, "must be positive"},
      {{{"split", {"y.i"}}}, "it takes a loop and sizes"},
      {{{"split", {"y.i", Sampled{0}}}}, "$0 has not been drawn"},
      {{{"tile", {"y.i"}}}, "no such primitive"},
      {{{"unroll", {"y.i"}}, {"split", {"y.i", 2}}}, "would be lost"},
      {{{"fuse", {"y.j", "y.i"}}}, "not directly inside"},
      {{{"fuse", {"total.i", "total.j"}}}, "only one of"},
      {{{"reorder", {"y.i", "y.i"}}}, "named twice"},
      {{{"reorder", {"y.i", "total.j"}}}, "different stages"},
      {{{"compute_at", {"y", "total.i"}}}, "y is an output"},
      {{{"compute_at", {"x_exp", "y.i"}}}, "total reads x_exp outside y.i"},
      {{{"compute_at", {"total", "x_max.i"}}}, "total is not read inside x_max.i"},
      {{{"compute_at", {"total", "y.i"}}, {"split", {"y.i", 2}}}, "total is computed at y.i"},
      {{{"inline", {"total"}}}, "is a reduction"},
      {{{"cache_read", {"y", "x"}}}, "y does not read x"},
      {{{"cache_read", {"x_max", "x", "f16"}}}, "f16 is not a wider form of f32"},
      {{{"pack", {"y.j", "y.i"}}}, "layout is fixed"},
      {{{"pack", {"x_exp.j"}}}, "x_exp.i is missing"},
      {{{"rfactor", {"total.i"}}}, "does not reduce"},
      {{{"vectorize", {"total.j"}}}, "rfactor it first"},
      {{{"vectorize", {"y.i"}}}, "must be innermost"},
      {{{"vectorize", {"y.j"}}}, "split it first"},
      {{{"parallel", {"total.j"}}}, "rfactor it first"},
      {{{"parallel", {"y.i"}}, {"parallel", {"y.j"}}}, "both parallel"},
      {{{"parallel", {"y.i"}}, {"unroll", {"y.i"}}}, "already parallel"},
      {{{"unroll", {"y.i"}}, {"unroll", {"y.j"}}}, "more than 4096 statements"},
      {{{"bind", {"y.i", "warp"}}}, "there is no index 'warp'"},
      {{{"bind", {"total.j", "blockIdx.x"}}}, "threads of one block"},
      {{{"bind", {"y.i", "blockIdx.x"}}, {"bind", {"y.j", "blockIdx.x"}}}, "both bound"},
      {{{"prefetch", {"y.i", "x", 1}}}, "x is not read inside y.i"},
      {{{"storage_align", {"total.j", 4, 1}}}, "not a dimension"},
      {{{"storage_align", {"x_exp.i", 4, 4}}}, "offset must be from 0 to 3"},
      {{{"pragma", {"y.i", "fast", 1}}}, "there is no pragma 'fast'"},
      {{{"sample_tile_sizes", {"y.i", 4}, {5}}}, "from 1 to 4"},
      {{{"sample_category", {4, 1, 8, 1}, {5}}}, "one of 4, 8"},
  };
  const Computation softmax = Of("softmax:m=30,n=300");
  for (const auto& [trace, reason] : cases) {
    EXPECT_THAT(Schedule::Replay(softmax, trace), FailsWith(reason));
  }
}

TEST(ScheduleTest, TheFirstRefusalStands) {
  Schedule s(Matmul());
  s.Split("c.i", 2);
  s.Vectorize("c.k");
  s.Unroll("c.j");
  EXPECT_EQ(s.trace().size(), 1);
  EXPECT_THAT(s.Lower(), FailsWith("step 2, vectorize(c.k)"));
}

Schedule Drawn(std::optional<uint64_t> seed) {
  Schedule s(Of("matmul:m=20,n=32,k=12,bias=true"), seed);
  const std::vector<Sampled> sizes = s.SampleTileSizes("c.i", {4, 8});
  const Loop outer = s.Split("c.i", sizes[0], sizes[1])[0];
  s.ComputeAt("product", s.SampleComputeLocation("product"));
  s.Pragma(outer, "auto_unroll_max_step", s.SampleCategory({{0, 1}, {16, 3}}));
  return s;
}

TEST(TraceTest, PrintsItsDecisions) {
  EXPECT_EQ(ToString(Drawn(std::nullopt).trace()), R"($0, $1 = sample_tile_sizes(c.i, 4, 8) -> 3, 8
split(c.i, $0, $1)
$2 = sample_compute_location(product) -> root
compute_at(product, $2)
$3 = sample_category(0, 1, 16, 3) -> 16
pragma(c.i0, auto_unroll_max_step, $3)
)");
}

TEST(TraceTest, ReplayRepeatsWhatEachSeedDrew) {
  std::set<std::string> programs;
  for (uint64_t seed = 0; seed < 20; ++seed) {
    const Schedule drawn = Drawn(seed);
    ASSERT_OK(drawn.status());
    EXPECT_EQ(drawn.trace(), Drawn(seed).trace());
    ASSERT_OK_AND_ASSIGN(const Schedule again,
                         Schedule::Replay(Of("matmul:m=20,n=32,k=12,bias=true"), drawn.trace()));
    EXPECT_EQ(Printed(again), Printed(drawn));
    programs.insert(Printed(drawn));
  }
  EXPECT_GT(programs.size(), 12);
}

TEST(TraceTest, LaterStepsFollowAChangedDecision) {
  Trace trace = Drawn(std::nullopt).trace();
  trace[0].decision = {2, 5};
  trace[2].decision = {"c.i1"};
  ASSERT_OK_AND_ASSIGN(const Schedule s,
                       Schedule::Replay(Of("matmul:m=20,n=32,k=12,bias=true"), trace));
  EXPECT_EQ(s.ExtentOf("product.i"), 5);
}

}  // namespace
}  // namespace kdyno
