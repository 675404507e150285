// Each primitive has its effect on the emitted code. tests/property shows that the code is right.

#include "core/codegen/compile.h"

#include <string>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "core/base/status_matchers.h"
#include "core/op/workload.h"
#include "core/schedule/schedule.h"

namespace kdyno {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

constexpr std::string_view kSse2 = "-mcpu=x86-64";
constexpr std::string_view kAvx2 = "-mcpu=x86-64-v3";
constexpr std::string_view kAvx512 = "-mcpu=x86-64-v4";
constexpr std::string_view kNeon = "-mcpu=cortex-a72";

absl::StatusOr<std::string> Emit(const Schedule& schedule, std::string_view flags,
                                 const CompileOptions& options) {
  return Compile(schedule.Lower().value(), Target::Parse(absl::StrCat("llvm ", flags)).value(),
                 options);
}

std::string Assembly(const Schedule& schedule, std::string_view flags = kAvx2) {
  return Emit(schedule, flags, {CodeFormat::kAssembly}).value();
}

std::string Ir(const Schedule& schedule) {
  return Emit(schedule, kAvx2, {CodeFormat::kLlvm}).value();
}

size_t Count(std::string_view text, std::string_view part) {
  return std::vector<std::string_view>(absl::StrSplit(text, part)).size() - 1;
}

Schedule Plain(std::string_view spelling, std::string_view definition = {}) {
  return Schedule(ParseWorkload(spelling, definition).value().computation);
}

Schedule Products() {
  return Plain("products", "input a: f32[40, 32], b: f32[40, 32]; c[i, j] = a[i, j] * b[i, j]");
}

// One tile of a matmul of integers, with `b` packed as a tensor intrinsic needs it.
Schedule Tensorized(std::string_view dtype, int64_t lanes, int64_t depth,
                    const std::string& intrinsic) {
  Schedule s = Plain(absl::StrCat("matmul:m=1,n=", lanes, ",k=64,dtype=", dtype));
  const auto [k0, k1] = s.Split("c.k", depth);
  s.Reorder({k0, "c.j", k1});
  s.CacheRead("c", "b");
  const auto [d0, d1] = s.Split("b_cache.d0", depth);
  s.Pack({d0, "b_cache.d1", d1});
  s.Tensorize("c.j", intrinsic);
  return s;
}

TEST(CompileTest, PlainLoopsStayPlain) {
  const std::string assembly = Assembly(Products(), "-mcpu=x86-64-v3 -num-cores=4");
  EXPECT_EQ(Count(assembly, "vmulss"), 1);
  EXPECT_THAT(assembly, AllOf(Not(HasSubstr("vmulps")), Not(HasSubstr("prefetch")),
                              Not(HasSubstr("kdyno_parallel_for"))));
}

TEST(CompileTest, UnrollRepeatsTheBody) {
  Schedule s = Products();
  s.Unroll(s.Split("c.j", 4)[1]);
  EXPECT_EQ(Count(Assembly(s), "vmulss"), 4);
}

TEST(CompileTest, ThePragmaUnrollsTheLoopsWithinItsLimit) {
  for (const auto& [limit, copies] : {std::pair(31, 1), {32, 32}}) {
    Schedule s = Products();
    s.Pragma("c.i", "auto_unroll_max_step", limit);
    EXPECT_EQ(Count(Assembly(s), "vmulss"), copies) << limit;
  }
}

TEST(CompileTest, VectorizeFillsTheWidestRegisters) {
  Schedule s = Products();
  s.Vectorize("c.j");
  EXPECT_EQ(Count(Assembly(s, kSse2), "mulps"), 8);
  EXPECT_EQ(Count(Assembly(s, kAvx2), "mulps"), 4);
  EXPECT_EQ(Count(Assembly(s, kAvx512), "mulps"), 2);
  EXPECT_EQ(Count(Assembly(s, "-mcpu=x86-64-v4 -vector-width=256"), "mulps"), 4);
  EXPECT_EQ(Count(Assembly(s, kNeon), "fmul"), 8);
}

TEST(CompileTest, AShortVectorIsMasked) {
  Schedule s = Plain("elementwise:op=mul,shape=9x13");
  s.Vectorize("y.j");
  EXPECT_THAT(Assembly(s, kAvx512), AllOf(HasSubstr("{%k1}"), Not(HasSubstr("mulss"))));
}

TEST(CompileTest, IntrinsicsAreVectorizedAndCallNothing) {
  for (const char* name : {"exp", "log", "sqrt", "tanh", "erf"}) {
    Schedule s = Plain(absl::StrCat("elementwise:shape=8,op=", name));
    s.Vectorize("y.i");
    EXPECT_THAT(Assembly(s), AllOf(HasSubstr("%ymm"), Not(HasSubstr("call")))) << name;
  }
}

TEST(CompileTest, ParallelCallsThePoolOnlyWithSeveralCores) {
  Schedule s = Products();
  s.Parallel("c.i");
  EXPECT_THAT(Assembly(s, "-mcpu=x86-64 -num-cores=2"), HasSubstr("kdyno_parallel_for"));
  EXPECT_EQ(Assembly(s), Assembly(Products()));
}

TEST(CompileTest, ACpuRunsABoundLoopAsAPlainOne) {
  Schedule s = Products();
  s.Bind("c.i", "blockIdx.x");
  EXPECT_EQ(Assembly(s), Assembly(Products()));
}

TEST(CompileTest, PrefetchAsksForALaterRow) {
  Schedule s = Products();
  s.Prefetch("c.i", "a", 3);
  EXPECT_THAT(Assembly(s), HasSubstr("prefetcht0"));
  EXPECT_THAT(Assembly(s, kNeon), HasSubstr("prfm"));
  EXPECT_THAT(Ir(s), HasSubstr(", i64 96\n"));  // Three rows of 32.
  s.Pragma("c.i", "spread_prefetch", 1);
  EXPECT_THAT(Assembly(s), HasSubstr("prefetcht1"));
}

TEST(CompileTest, StorageAlignPadsTheRows) {
  Schedule s = Products();
  s.CacheRead("c", "a");
  EXPECT_THAT(Ir(s), AllOf(HasSubstr("alloca [1280 x float]"), Not(HasSubstr(", 34\n"))));
  s.StorageAlign("a_cache.d0", 16, 2);
  EXPECT_THAT(Ir(s), AllOf(HasSubstr("alloca [1360 x float]"), HasSubstr(", 34\n")));
}

TEST(CompileTest, AnUnrolledTileLivesInRegisters) {
  Schedule s = Plain("matmul:m=6,n=16,k=100");
  s.CacheWrite("c");
  s.Reorder({"c_local.k", "c_local.i", "c_local.j"});
  for (const char* stage : {"c", "c_local"}) {
    s.Unroll(absl::StrCat(stage, ".i"));
    s.Vectorize(absl::StrCat(stage, ".j"));
  }
  const std::string assembly = Assembly(s);
  EXPECT_EQ(Count(assembly, "vfmadd"), 12);
  EXPECT_THAT(assembly, Not(HasSubstr("%rsp")));
}

TEST(CompileTest, TensorizeUsesTheMachinesDotProducts) {
  const Schedule bytes = Tensorized("i8", 8, 4, "dot_i8x4");
  EXPECT_THAT(Assembly(bytes, kSse2), HasSubstr("pmaddwd"));
  EXPECT_THAT(Assembly(bytes, kAvx2), AllOf(HasSubstr("vpmaddwd"), Not(HasSubstr("vpdpbusd"))));
  EXPECT_THAT(Assembly(bytes, kNeon), AllOf(HasSubstr("smlal"), Not(HasSubstr("sdot"))));
  EXPECT_THAT(Assembly(bytes, "-mcpu=neoverse-n1"), HasSubstr("sdot"));

  const Schedule shorts = Tensorized("i16", 8, 2, "dot_i16x2");
  EXPECT_THAT(Assembly(shorts, kAvx2), HasSubstr("vpmaddwd"));
  EXPECT_THAT(Assembly(shorts, kNeon), HasSubstr("smlal"));
}

TEST(CompileTest, VnniIsUsedWhereItIsAndRefusedElsewhere) {
  const Schedule s = Tensorized("i8", 16, 4, "dot_i8x4_vnni");
  EXPECT_THAT(Assembly(s, "-mcpu=cascadelake"), testing::ContainsRegex("vpdpbusd[^\n]*%zmm"));
  EXPECT_THAT(Assembly(s, "-mcpu=alderlake"), testing::ContainsRegex("vpdpbusd[^\n]*%ymm"));
  EXPECT_THAT(Emit(s, kAvx512, {}).status(), FailsWith("it needs avx512vnni or avxvnni"));
  EXPECT_THAT(Emit(s, kNeon, {}).status(), FailsWith("it is not for aarch64"));
}

TEST(CompileTest, TheEntryMustBeAFreeNameInC) {
  EXPECT_THAT(Emit(Products(), kAvx2, {.entry = "2x"}).status(), FailsWith("not a name in C"));
  EXPECT_THAT(Emit(Products(), kAvx2, {.entry = "free"}).status(), FailsWith("a kernel may call"));
}

}  // namespace
}  // namespace kdyno
