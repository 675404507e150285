#include "client/cli/output/report.h"

#include <limits>
#include <vector>

#include "core/base/status_matchers.h"
#include "core/runner/result.h"
#include "google/protobuf/struct.pb.h"
#include "google/protobuf/util/json_util.h"

namespace kdyno {
namespace {

using google::protobuf::Struct;
using testing::HasSubstr;

v1::RunnerFuture Measured(const std::string& name, double time_s) {
  v1::RunnerFuture future;
  future.set_name(name);
  RunnerResult& result = *future.mutable_result();
  result.set_status(v1::STATUS_OK);
  result.set_time_s(time_s);
  result.add_samples_s(time_s);
  result.set_target(R"({"kind":"llvm"})");
  result.set_device_model("Some CPU");
  return future;
}

v1::RunnerFuture Failed(const std::string& name, v1::Status status, const std::string& message) {
  v1::RunnerFuture future;
  future.set_name(name);
  *future.mutable_result() = FailedResult(status, message);
  return future;
}

// Reads it back with a parser that is not ours.
Struct Parsed(const JsonObject& json) {
  const std::string line = json.Line();
  EXPECT_EQ(line.find('\n'), line.size() - 1);
  Struct parsed;
  EXPECT_OK(google::protobuf::util::JsonStringToMessage(line, &parsed));
  return parsed;
}

TEST(Report, GpuUsageShowsOnlyWhatIsKnown) {
  std::vector futures = {Measured("a.cu", 1)};
  EXPECT_THAT(ResultsText(futures), testing::Not(HasSubstr("registers")));
  v1::GpuUsage& gpu = *futures[0].mutable_result()->mutable_gpu();
  gpu.set_registers(42);
  gpu.set_spill_bytes(0);
  gpu.add_throttle_reasons("power");
  EXPECT_THAT(ResultJson(futures[0]).Line(),
              HasSubstr(R"("gpu":{"registers":42,"spill_bytes":0,"throttled_samples":0,)"));
  EXPECT_THAT(ResultsText(futures), testing::ContainsRegex("42 +- +0 B.*\\(power\\)"));
}

TEST(Report, AnEmulatorsTimesAreMarkedAndRankedApart) {
  std::vector futures = {Measured("real.c", 1), Measured("emulated.c", 3), Measured("hvx.c", 2)};
  futures[1].mutable_result()->mutable_simulation();
  futures[2].mutable_result()->mutable_simulation()->set_packets(7);
  EXPECT_THAT(ResultsText(futures),
              testing::ContainsRegex("real.c[^\n]* 1.00x +no *\n.*"
                                     "emulated.c[^\n]* 1.00x +no +simulated\n.*an emulator's.*"
                                     "hvx.c +7 +1.00x"));
  const auto fields = Parsed(ResultJson(futures[1])).fields();
  EXPECT_TRUE(fields.at("simulated").bool_value());
  EXPECT_FALSE(fields.contains("packets"));
}

TEST(ResultJson, ASuccessHasExactTimesAndItsTargetAsAnObject) {
  const auto fields = Parsed(ResultJson(Measured("k.c", 1e-5 / 3))).fields();
  EXPECT_EQ(fields.at("status").string_value(), "ok");
  EXPECT_EQ(fields.at("time_s").number_value(), 1e-5 / 3);
  EXPECT_EQ(fields.at("samples_s").list_value().values(0).number_value(), 1e-5 / 3);
  EXPECT_EQ(fields.at("target").struct_value().fields().at("kind").string_value(), "llvm");
}

TEST(ResultJson, AFailureHasNoTimeAndKeepsAnyMessage) {
  const std::string message("\"a\\b\"\n\t\x1b\0\xc2\xb5", 11);
  const auto fields = Parsed(ResultJson(Failed("k.c", v1::STATUS_CRASH, message))).fields();
  EXPECT_EQ(fields.at("message").string_value(), message);
  EXPECT_FALSE(fields.contains("time_s"));
  EXPECT_FALSE(fields.contains("samples_s"));
  EXPECT_TRUE(fields.at("checked").has_bool_value());
  EXPECT_TRUE(fields.at("target").has_null_value());
}

TEST(ResultJson, NanAndInfinityAreStillJson) {
  v1::RunnerFuture future = Failed("k.c", v1::STATUS_WRONG_RESULT, "wrong");
  v1::Mismatch& mismatch = *future.mutable_result()->mutable_mismatch();
  mismatch.set_actual(std::numeric_limits<double>::quiet_NaN());
  mismatch.set_expected(-std::numeric_limits<double>::infinity());
  const auto fields = Parsed(ResultJson(future)).fields().at("mismatch").struct_value().fields();
  EXPECT_EQ(fields.at("actual").string_value(), "NaN");
  EXPECT_EQ(fields.at("expected").string_value(), "-Infinity");
}

TEST(ComparisonJson, HasAVerdictOnlyIfThereIsOne) {
  const v1::RunnerFuture a = Measured("a.c", 2);
  v1::RunnerFuture b = Measured("b.c", 1);
  b.mutable_result()->mutable_comparison()->set_verdict(v1::VERDICT_FASTER);
  b.mutable_result()->mutable_comparison()->set_speedup(2);
  const auto fields = Parsed(ComparisonJson(a, b)).fields();
  EXPECT_EQ(fields.at("verdict").string_value(), "faster");
  EXPECT_EQ(fields.at("speedup").number_value(), 2);
  EXPECT_EQ(fields.at("b").struct_value().fields().at("name").string_value(), "b.c");
  EXPECT_THAT(VerdictText(a, b), HasSubstr("faster: b.c runs at 2.000x the speed of a.c"));

  b = Failed("b.c", v1::STATUS_CRASH, "SIGSEGV");
  EXPECT_FALSE(Parsed(ComparisonJson(a, b)).fields().contains("verdict"));
  EXPECT_EQ(VerdictText(a, b), "");
}

TEST(ResultsText, RanksByTimeAndListsFailuresBelow) {
  std::vector futures = {Failed("x.c", v1::STATUS_CRASH, "SIGSEGV\nin kernel"),
                         Measured("slow.c", 1.5e-3), Measured("fast.c N=16", 5e-5),
                         Failed("y.c", v1::STATUS_CRASH, "SIGSEGV\nin kernel")};
  futures[0].mutable_result()->set_output("\x1b[2Jboom\n");
  futures[2].mutable_result()->set_spread(0.012);
  futures[2].mutable_result()->set_checked(true);
  EXPECT_EQ(ResultsText(futures), R"(kernel         time  spread  vs best  checked
fast.c N=16   50 us    1.2%    1.00x  yes
slow.c       1.5 ms       -   30.00x  no

Measured on Some CPU.

x.c: crash
    SIGSEGV
    in kernel
    | [2Jboom

y.c: crash
    SIGSEGV
    in kernel
)");
}

TEST(ResultsText, ManyFailuresOfOneCauseTakeOneNote) {
  const std::vector futures(200, Failed("k.c", v1::STATUS_NO_WORKER, "none"));
  EXPECT_EQ(ResultsText(futures), "k.c, k.c, k.c, k.c and 196 more: no_worker\n    none\n");
}

}  // namespace
}  // namespace kdyno
