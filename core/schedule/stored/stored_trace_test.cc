#include "core/schedule/stored/stored_trace.h"

#include <limits>

#include "absl/strings/str_replace.h"
#include "core/base/file.h"
#include "core/base/status_matchers.h"
#include "core/op/workload.h"
#include "core/schedule/schedule.h"
#include "core/schedule/stored/replay.h"
#include "kdyno/v1/trace.pb.h"

namespace kdyno {
namespace {

// Users hold files like these. A new version adds its own, and never changes the old ones.
constexpr char kGoldenF32[] = "core/schedule/stored/testdata/version1_f32.json";
constexpr char kGoldenI8[] = "core/schedule/stored/testdata/version1_i8.json";

Computation ComputationOf(std::string_view workload) {
  return ParseWorkload(workload).value().computation;
}

Schedule F32Schedule() {
  Schedule s(ComputationOf("matmul:m=50,n=70,k=90"));
  const std::string panel = s.CacheRead("c", "b");
  const std::string rows = s.CacheRead("c", "a");
  const std::string tile = s.CacheWrite("c");
  const auto [i0, i1] = s.Split("c.i", s.SampleTileSizes("c.i", {8}, {6})[0]);
  const auto [j0, j1] = s.Split("c.j", 16);
  s.Reorder({j0, i0, i1, j1});
  const Loop tiles = s.Fuse({j0, i0});
  s.Parallel(tiles);
  s.ComputeAt(tile, s.SampleComputeLocation(tile, tiles));
  s.Inline(rows);
  s.Reorder({"c_local.k", "c_local.i", "c_local.j"});
  s.Unroll("c_local.i");
  s.Vectorize("c_local.j");
  s.Prefetch("c_local.k", panel, 4);
  s.Pragma(i1, "auto_unroll_max_step", s.SampleCategory({{0, 3}, {16, 1}}, 16));
  const auto [panels, lanes] = s.Split(panel + ".d1", 16);
  s.Pack({panels, panel + ".d0", lanes});
  s.StorageAlign(panels, 32, 16);
  return s;
}

Schedule I8Schedule() {
  Schedule s(ComputationOf("matmul:m=4,n=16,k=64,dtype=i8"));
  const std::string partial = s.Rfactor(s.Split("c.k", 32)[0]);
  s.CacheRead(partial, "a", Dtype::kI16);
  s.CacheRead(partial, "b", Dtype::kI16);
  const auto [pairs, pair] = s.Split("b_cache.d0", 2);
  s.Pack({pairs, "b_cache.d1", pair});
  const auto [j0, j1] = s.Split(partial + ".j", 8);
  const auto [k10, k11] = s.Split(partial + ".k1", 2);
  s.Reorder({partial + ".k0", j0, k10, j1, k11});
  s.Pack({partial + ".i", partial + ".k0", j0, j1});
  s.Tensorize(j1, "dot_i16x2");
  s.Bind("c.i", "blockIdx.x");
  return s;
}

TEST(StoredTrace, TheGoldenFilesAreWhatIsWrittenAndRead) {
  for (const auto& [path, schedule] :
       {std::pair(kGoldenF32, F32Schedule()), std::pair(kGoldenI8, I8Schedule())}) {
    ASSERT_OK(schedule.Lower());
    EXPECT_EQ(TraceToJson(schedule.trace()), ReadFile(path).value());
    EXPECT_EQ(ReadTrace(path).value(), schedule.trace());
  }
}

TEST(StoredTrace, KeepsEveryKindOfOperand) {
  const Trace trace = {
      {"a", {0, "", Sampled{0}, "6", "\"\\\n\xC3\xA9"}, {}},
      {"b", {}, {std::numeric_limits<int64_t>::min(), std::numeric_limits<int64_t>::max() - 1}}};
  EXPECT_EQ(FromMessage(ToMessage(trace)).value(), trace);
  EXPECT_EQ(TraceFromJson(TraceToJson(trace)).value(), trace);
  EXPECT_EQ(TraceFromJson(TraceToJson({})).value(), Trace());
}

TEST(StoredTrace, ReadsWhatAWindowsEditorSaves) {
  const std::string text = absl::StrReplaceAll(ReadFile(kGoldenF32).value(), {{"\n", "\r\n"}});
  EXPECT_EQ(TraceFromJson("\xEF\xBB\xBF" + text).value(), ReadTrace(kGoldenF32).value());
}

TEST(StoredTrace, RefusesALaterVersionWhateverItHolds) {
  EXPECT_THAT(TraceFromJson(R"({"version": 2})"), FailsWith("has version 2"));
  EXPECT_THAT(TraceFromJson(R"({"steps": {"new": 1}, "version": 3})"), FailsWith("has version 3"));
}

TEST(StoredTrace, RefusesEveryTruncation) {
  const std::string text = ReadFile(kGoldenI8).value();
  for (size_t size = 0; size <= text.rfind('}'); ++size) {
    EXPECT_THAT(TraceFromJson(text.substr(0, size)), FailsWith("not a trace")) << size;
  }
}

TEST(StoredTrace, NamesTheDamage) {
  const auto with_steps = [](const std::string& steps) {
    return TraceFromJson(R"({"version": 1, "steps": [)" + steps + "]}");
  };
  EXPECT_THAT(TraceFromJson("{}"), FailsWith("it has no version"));
  EXPECT_THAT(TraceFromJson("\x7F"
                            "ELF\xFF"),
              FailsWith("not a trace"));
  EXPECT_THAT(TraceFromJson(R"({"version": 1} {})"), FailsWith("not a trace"));
  EXPECT_THAT(with_steps(R"({"primitive": "fuse"}, {})"),
              FailsWith("step 2: it names no primitive"));
  EXPECT_THAT(with_steps(R"({"primitive": "fuse", "operands": [{}]})"),
              FailsWith("step 1: an operand has none of"));
  EXPECT_THAT(with_steps(R"({"primitive": "fuse", "operand": []})"), FailsWith("operand"));
  EXPECT_THAT(with_steps(R"({"primitive": "fuse", "operands": [{"number": 1.5}]})"),
              FailsWith("not a trace"));
}

TEST(StoredTrace, AFilesErrorsNameIt) {
  const TempFolder folder = TempFolder::Create().value();
  EXPECT_THAT(ReadTrace(folder.path() / "mine.json"), FailsWith("mine.json"));
  ASSERT_OK(WriteFile(folder.path() / "mine.json", "[]"));
  EXPECT_THAT(ReadTrace(folder.path() / "mine.json"), FailsWith("mine.json: not a trace"));
}

TEST(ReplayAsJson, GivesTheDecisionsTheLastResultsAndTheLoops) {
  const Trace trace = {{"sample_category", {3, 1}}, {"split", {"c.k", Sampled{0}}}};
  EXPECT_EQ(ReplayAsJson(ComputationOf("matmul:m=4,n=5,k=6"), trace, std::nullopt).value(),
            R"({"trace":{"version":1,"steps":[{"primitive":"sample_category","operands":)"
            R"([{"number":"3"},{"number":"1"}],"decision":[{"number":"3"}]},)"
            R"({"primitive":"split","operands":[{"name":"c.k"},{"sampled":"0"}]}]},)"
            R"("results":[{"name":"c.k0"},{"name":"c.k1"}],"stages":[{"name":"c","loops":[)"
            R"({"name":"c.i","extent":"4"},{"name":"c.j","extent":"5"},)"
            R"({"name":"c.k0","extent":"2"},{"name":"c.k1","extent":"3"}]}]})"
            "\n");
}

TEST(ReplayAsJson, RefusesAnUnknownPrimitiveAndADanglingSample) {
  const Computation matmul = ComputationOf("matmul:m=4,n=5,k=6");
  EXPECT_THAT(ReplayAsJson(matmul, {{"spilt", {"c.k", 2}}}, std::nullopt),
              FailsWith("step 1, spilt(c.k, 2): there is no such primitive"));
  for (const int64_t position : {-1, 0}) {
    EXPECT_THAT(ReplayAsJson(matmul, {{"split", {"c.k", Sampled{position}}}}, std::nullopt),
                FailsWith("has not been drawn"));
  }
}

}  // namespace
}  // namespace kdyno
