#include "core/target/target.h"

#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "core/base/file.h"
#include "core/base/status_matchers.h"
#include "core/target/json.h"
#include "core/target/tags.h"

namespace kdyno {
namespace {

using ::testing::ElementsAre;
using ::testing::IsSupersetOf;

// A spelling, and either fields of its canonical form or "error: " and a part of the message.
using Row = std::pair<std::string, std::string>;

std::vector<Row> ReadRows() {
  const std::string table = ReadFile("core/target/targets.tsv").value();
  std::vector<Row> rows;
  for (const std::string_view line : absl::StrSplit(table, '\n', absl::SkipEmpty())) {
    rows.push_back(absl::StrSplit(line, '\t'));
  }
  rows.erase(rows.begin());
  return rows;
}

class SpellingTest : public testing::TestWithParam<Row> {};

TEST_P(SpellingTest, GivesItsFieldsOrItsError) {
  const auto& [spelling, outcome] = GetParam();
  const absl::StatusOr<Target> target = Target::Parse(spelling);
  if (std::string_view word = outcome; absl::ConsumePrefix(&word, "error: ")) {
    EXPECT_THAT(target, FailsWith(std::string(word)));
    EXPECT_TRUE(absl::IsInvalidArgument(target.status()));
    return;
  }
  ASSERT_OK(target);
  ASSERT_OK_AND_ASSIGN(const TargetOptions expected, OptionsFromJson(outcome));
  ASSERT_OK_AND_ASSIGN(const TargetOptions actual, OptionsFromJson(target->ToJson()));
  EXPECT_THAT(actual, IsSupersetOf(expected));
  EXPECT_EQ(Target::Parse(target->ToJson()), target);
}

INSTANTIATE_TEST_SUITE_P(Table, SpellingTest, testing::ValuesIn(ReadRows()));

INSTANTIATE_TEST_SUITE_P(
    Accepted, SpellingTest,
    testing::ValuesIn(std::vector<Row>{
        {R"({"kind": "llvm", "tag": "", "keys": ("x86",), 'fast-math': True, 'jit': None,})",
         R"({"keys":["x86"],"fast-math":true})"},
        {R"j({'kind': 'llvm', 'model': "it's (True)", 'device': 'a"b\'c'})j",
         R"j({"model":"it's (True)","device":"a\"b'c"})j"},
        {R"({"kind":"llvm","tag":"my/board","keys":["cpu"]})", R"({"tag":"my/board"})"},
        {"llvm -fast-math=0 -opt-level 0", R"({"fast-math":false,"opt-level":0})"},
        {"llvm -fast-math false -model=4", R"({"fast-math":false,"model":"4"})"},
        {"AArch64-linux-gnu -mcpu=cortex-a76",
         R"({"kind":"llvm","mtriple":"aarch64-linux-gnu","mcpu":"cortex-a76"})"},
        {"llvm -keys=a,b -device=c", R"({"keys":["a","b","c"]})"},
        {"llvm -mcpu=core-avx2 -mattr=-fma,+prefer-256-bit",
         R"({"mattr":["-fma","+prefer-256-bit"]})"},
        {"llvm -mtriple=arm64-linux-gnu -mattr=+v8.2a", R"({"keys":["arm_cpu","cpu"]})"},
        {"llvm -feature.lanes=4", R"({"feature.lanes":4})"},
        {"cuda -mcpu=sm_75", R"({"arch":"sm_75"})"},
        {"AWS/cpu/c5.9xlarge -num-cores=2", R"({"mcpu":"skylake-avx512","num-cores":2})"},
    }));

INSTANTIATE_TEST_SUITE_P(
    Refused, SpellingTest,
    testing::ValuesIn(std::vector<Row>{
        {"", "error: names no kind"},
        {"{}", "error: names no kind"},
        {"arch64-linux-gnu", "error: did you mean 'aarch64'?"},
        {"aarch64-linux-gnu -mtriple=x86_64-linux-gnu", "error: 'mtriple' is given twice"},
        {"lvm", "error: did you mean 'llvm'?"},
        {"h100", "error: did you mean 'nvidia/nvidia-h100'?"},
        {"nvidia/a100", "error: did you mean 'nvidia/nvidia-a100'?"},
        {"acme/anvil", "error: kdyno targets"},
        {R"({"kind":"llvm","tag":"nvidia/nvidia-t4"})", "error: is of kind cuda"},
        {"llvm -num-cores=0", "error: 'num-cores' must be a positive integer, not 0"},
        {"llvm -num-cores -2", "error: not -2"},
        {"llvm -num-cores=9007199254740993", "error: below 2^53"},
        {"llvm -num-cores", "error: needs a value"},
        {"llvm -opt-level=4", "error: opt-level"},
        {"llvm -fast-math=2", "error: true or false"},
        {"llvm znver4", "error: -NAME=VALUE"},
        {"llvm -model='Pi", "error: quote"},
        {"llvm -model=\xff", "error: UTF-8"},
        {"llvm -frobnicate", "error: it takes mcpu"},
        {"llvm -mcpu=native", "error: leave it out"},
        {"llvm -mtriple=aarch64-linux-gnu -mcpu=znver4", "error: 'znver4' for aarch64"},
        {"llvm -mtriple=arch64-linux-gnu", "error: did you mean 'aarch64'?"},
        {"llvm -mattr=avx2", "error: a sign"},
        {"llvm -mattr=+avx512", "error: did you mean 'avx512f'?"},
        {"llvm -mattr=+avx512-vnni", "error: did you mean 'avx512vnni'?"},
        {"llvm -mcpu=haswell -mattr=+neon", "error: 'neon' for x86_64"},
        {"cuda -arch=compute_86", "error: did you mean 'sm_86'?"},
        {R"({"kind":"cuda","arch":90})", "error: did you mean 'sm_90'?"},
        {"cuda -host=lvm", "error: in its host"},
        {"hexagon -mcpu=v68", "error: did you mean 'hexagonv68'?"},
        {R"({"kind":"llvm","mcpu":"znver4","mcpu":"haswell"})", "error: 'mcpu' is given twice"},
        {R"({"kind":"llvm","num-cores":"4"})", R"(error: a positive integer, not "4")"},
        {R"({"kind":"llvm","num-cores":1.5})", "error: integers"},
        {R"({"kind":"llvm","mcpu":true})", "error: 'mcpu' must be a string"},
        {R"({"kind":"llvm","mattr":[1]})", "error: only strings"},
        {R"({"kind":"llvm","mcpu":{}})", "error: is an object"},
        {R"({"kind":"llvm"} x)", "error: JSON"},
    }));

TEST(TargetTest, JsonHasOneOrderAndPlainIntegers) {
  ASSERT_OK_AND_ASSIGN(const Target target,
                       Target::Parse(R"({"host": {"num-cores": 4, "kind": "llvm"},
                                         "l2_cache_size_bytes": 5e7, "kind": "cuda"})"));
  EXPECT_EQ(target.ToJson(),
            R"({"kind":"cuda","keys":["cuda","gpu"],"l2_cache_size_bytes":50000000,)"
            R"("max_num_threads":1024,"thread_warp_size":32,)"
            R"("host":{"kind":"llvm","keys":["cpu"],"num-cores":4}})");
}

TEST(TargetTest, GettersAreTyped) {
  ASSERT_OK_AND_ASSIGN(const Target target, Target::Parse("llvm -num-cores=4 -mattr=+avx2"));
  EXPECT_EQ(target.kind().default_device_type, 1);
  EXPECT_EQ(target.GetInt("num-cores"), 4);
  EXPECT_EQ(target.GetString("num-cores"), std::nullopt);
  EXPECT_EQ(target.GetBool("fast-math"), std::nullopt);
  EXPECT_THAT(target.GetList("mattr"), ElementsAre("+avx2"));
}

TEST(TargetTest, EveryTagParsesAndReadsBack) {
  ASSERT_FALSE(TargetTags().empty());
  for (const auto& [name, options] : TargetTags()) {
    ASSERT_OK_AND_ASSIGN(const Target target, Target::Parse(name));
    EXPECT_EQ(target.GetString("tag"), name);
    EXPECT_EQ(Target::Parse(target.ToJson()), absl::StatusOr<Target>(target)) << name;
  }
}

const TargetKindRegistrar kAbacus({
    .name = "abacus",
    .default_device_type = 12,
    .default_keys = {"wood"},
    .options = {{.name = "rods", .type = OptionType::kCount, .default_value = 13},
                {.name = "beads", .type = OptionType::kCount}},
    .parser =
        [](TargetOptions& options) {
          if (const auto old = options.extract("wires")) options["rods"] = old.mapped();
          return absl::OkStatus();
        },
    .preprocessor =
        [](TargetOptions& options) {
          options["beads"] = 7 * OptionOrZero<int64_t>(options, "rods");
          return absl::OkStatus();
        },
});

TEST(TargetKindTest, ParserRunsBeforeChecksAndPreprocessorAfterDefaults) {
  ASSERT_OK_AND_ASSIGN(const Target bare, Target::Parse("abacus"));
  EXPECT_EQ(bare.ToJson(), R"({"kind":"abacus","beads":91,"keys":["wood"],"rods":13})");
  ASSERT_OK_AND_ASSIGN(const Target renamed, Target::Parse("abacus -wires=2"));
  EXPECT_EQ(renamed.GetInt("beads"), 14);
  EXPECT_THAT(Target::Parse("abacus -wires=0"), FailsWith("'rods' must be a positive integer"));
}

}  // namespace
}  // namespace kdyno
