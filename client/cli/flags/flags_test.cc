// From a command line to the input and the build options that it asks for.
#include "client/cli/flags/flags.h"

#include "absl/strings/str_split.h"
#include "client/cli/inputs/settings.h"
#include "core/base/status_matchers.h"

namespace kdyno {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

absl::StatusOr<std::variant<Options, Printout>> Parse(std::string_view line) {
  const std::vector<std::string> words = absl::StrSplit(line, ' ', absl::SkipEmpty());
  return ParseFlags(words);
}

Options OptionsOf(std::string_view line) { return std::get<Options>(Parse(line).value()); }

absl::StatusOr<RunnerInput> InputOf(const std::string& flags) {
  Artifacts artifacts;
  return CommonInput(OptionsOf("run k.c " + flags).measure, artifacts);
}

TEST(Flags, GlobalOnesWorkBeforeOrAfterTheCommand) {
  for (const char* line :
       {"--json --data d jobs", "jobs --json --data d", "--json jobs --data=d"}) {
    const Options options = OptionsOf(line);
    EXPECT_EQ(options.command, Command::kJobs);
    EXPECT_TRUE(options.json) << line;
    EXPECT_EQ(options.data_folder, "d") << line;
  }
}

TEST(Flags, FilesMayFollowRepeatedFlagsAndBeNamedLikeCommands) {
  const Options options = OptionsOf("run a.c -D N=1,2 b.c -DM=3 --in f32 c.c jobs --lib x.so d.c");
  EXPECT_THAT(options.operands, ElementsAre("a.c", "b.c", "c.c", "jobs", "d.c"));
  EXPECT_THAT(options.measure.defines, ElementsAre("N=1,2", "M=3"));
}

TEST(Flags, ValuesReachTheCompilerAsTyped) {
  MeasureOptions options = OptionsOf("run k.c --cflags -fopenmp -Iinc -D [a,b] -I [x]").measure;
  EXPECT_THAT(options.defines, ElementsAre("[a,b]"));
  options.cflags.emplace_back(R"( -O2  "-DS=a b")");
  ASSERT_OK_AND_ASSIGN(const BuildOptions build, BuildOptionsOf(options));
  EXPECT_THAT(build.flags, ElementsAre("-Iinc", "-I[x]", "-fopenmp", "-O2", "-DS=a b"));
}

TEST(Flags, ServeAndWorkerPassEverythingOn) {
  EXPECT_THAT(OptionsOf("serve --listen h:0 --data d --json --help").operands,
              ElementsAre("--listen", "h:0", "--data", "d", "--json", "--help"));
  EXPECT_THAT(OptionsOf("worker --name jobs --label a=b").operands,
              ElementsAre("--name", "jobs", "--label", "a=b"));
}

TEST(Flags, ATargetNeedsNoQuotes) {
  const Options options = OptionsOf("target llvm -num-cores 4 --json --mcpu=znver4");
  EXPECT_THAT(options.operands, ElementsAre("llvm", "-num-cores", "4", "--mcpu=znver4"));
  EXPECT_TRUE(options.json);
}

TEST(Flags, HelpIsForTheCommandNamed) {
  for (const char* line : {"run --help", "help run"}) {
    EXPECT_THAT(std::get<Printout>(Parse(line).value()).text, HasSubstr("--queue-timeout"));
  }
  EXPECT_THAT(std::get<Printout>(Parse("--help").value()).text, HasSubstr("kdyno run naive.c"));
}

TEST(Flags, AWrongCallNamesItsCauseAndTheHelp) {
  EXPECT_THAT(Parse("run k.c --bogus 3"), FailsWith("unknown flag --bogus"));
  EXPECT_THAT(Parse("run k.c --bogus 3"), FailsWith("`kdyno run --help`"));
  EXPECT_THAT(Parse("runn k.c"), FailsWith("unknown command 'runn'"));
  EXPECT_THAT(Parse("run"), FailsWith("FILE is missing"));
  EXPECT_THAT(Parse("run k.c --number many"), FailsWith("--number"));
  EXPECT_THAT(Parse("compare a.c b.c --number 3"), FailsWith("--number"));
  EXPECT_THAT(Parse(""), FailsWith("name a command"));
}

TEST(Flags, RecordsHasCommandsOfItsOwn) {
  const Options options = OptionsOf("records --json import export --data d");
  EXPECT_EQ(options.command, Command::kImportRecords);
  EXPECT_THAT(options.operands, ElementsAre("export"));
  EXPECT_TRUE(options.json);
  EXPECT_EQ(OptionsOf("records export").command, Command::kExportRecords);
  EXPECT_THAT(Parse("records"), FailsWith("name a command"));
  EXPECT_THAT(Parse("records exprot"), FailsWith("unknown command 'exprot'"));
  EXPECT_THAT(Parse("records import"), FailsWith("FILE is missing: see `kdyno records import"));
}

TEST(CommonInput, TensorsAndScalarsKeepTheirOrder) {
  ASSERT_OK_AND_ASSIGN(const RunnerInput input,
                       InputOf("--in i8 --scalar i32=-1 --out f32 --in u8 --in u8"));
  ASSERT_EQ(input.arguments_size(), 5);
  EXPECT_EQ(input.arguments(0).tensor().dtype(), "i8");
  EXPECT_EQ(input.arguments(1).scalar().value(), "-1");
  EXPECT_EQ(input.arguments(2).tensor().role(), v1::ROLE_OUT);
  EXPECT_EQ(input.arguments(4).tensor().dtype(), "u8");
}

TEST(CommonInput, AnyOfTvmsFlagsMakesTimingFixed) {
  EXPECT_FALSE(InputOf("--cold").value().timing().has_fixed());
  for (const char* flag :
       {"--number 1", "--repeat 1", "--min-repeat-ms 0", "--alloc-repeat 1", "--flush-cache"}) {
    EXPECT_TRUE(InputOf(flag).value().timing().has_fixed()) << flag;
  }
}

TEST(CommonInput, LimitsTakeUnitsAndZeroStaysApartFromUnset) {
  ASSERT_OK_AND_ASSIGN(const RunnerInput input,
                       InputOf("--timeout 250ms --memory 1G --queue-timeout 0 --atol 0"));
  EXPECT_EQ(input.limits().timeout_s(), 0.25);
  EXPECT_EQ(input.limits().memory_bytes(), 1 << 30);
  EXPECT_TRUE(input.limits().has_queue_timeout_s());
  EXPECT_TRUE(input.check().has_atol());
  EXPECT_FALSE(input.check().has_rtol());
  EXPECT_EQ(InputOf("--timeout 2.5").value().limits().timeout_s(), 2.5);
}

TEST(CommonInput, RefusesValuesThatCannotBeMeant) {
  for (const std::string flag : {"--timeout 0", "--timeout soon", "--timeout inf", "--number 0",
                                 "--threads -1", "--queue-timeout -1s", "--label gpu"}) {
    EXPECT_THAT(InputOf(flag), FailsWith(flag));
  }
  EXPECT_THAT(InputOf("--target vulkan"), FailsWith("--target"));
  EXPECT_THAT(InputOf("--in f32:4 --reference r.c"), FailsWith("--out"));
}

}  // namespace
}  // namespace kdyno
