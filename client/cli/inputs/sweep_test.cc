#include "client/cli/inputs/sweep.h"

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "core/base/status_matchers.h"

namespace kdyno {
namespace {

using Strings = std::vector<std::string>;
using testing::ElementsAre;

Strings Names(const Strings& files, const Strings& defines) {
  const Sweep sweep = ExpandSweep(files, defines).value();
  Strings names;
  for (const Candidate& candidate : sweep.candidates) names.push_back(candidate.name);
  return names;
}

absl::Status Refusal(const Strings& defines) {
  return ExpandSweep(Strings{"k.c"}, defines).status();
}

TEST(ExpandSweep, EachSourceGetsEveryCombination) {
  EXPECT_THAT(Names({"dir/k.c", "lib.so"}, {"M=1,2", "FAST", "N=3, 4"}),
              ElementsAre("k.c M=1 FAST N=3", "k.c M=1 FAST N=4", "k.c M=2 FAST N=3",
                          "k.c M=2 FAST N=4", "lib.so"));
}

TEST(ExpandSweep, JobsAndTheReferenceGetTheirDefines) {
  ASSERT_OK_AND_ASSIGN(const Sweep sweep, ExpandSweep(Strings{"dir/k.c"}, Strings{"M=1,2", "N="}));
  EXPECT_EQ(sweep.candidates.at(1).job, (BuildJob{"dir/k.c", {"M=2", "N="}}));
  EXPECT_THAT(sweep.first_defines, ElementsAre("M=1", "N="));
}

TEST(ExpandSweep, FilesOfOneNameKeepTheirFolders) {
  EXPECT_THAT(Names({"old/k.c", "new/k.c", "a/j.c", "a/j.c"}, {}),
              ElementsAre("old/k.c", "new/k.c", "j.c", "j.c"));
}

TEST(ExpandSweep, ACommaInBracketsOrQuotesBelongsToItsValue) {
  EXPECT_THAT(Names({"k.c"}, {"F(a,b)=max(a,b),\"x,y\""}),
              ElementsAre("k.c F(a,b)=max(a,b)", "k.c F(a,b)=\"x,y\""));
}

TEST(ExpandSweep, RefusesWhatCannotBeMeant) {
  EXPECT_THAT(Refusal({"=1"}), FailsWith("NAME=V1,V2"));
  EXPECT_THAT(Refusal({"16,32"}), FailsWith("NAME=V1,V2"));
  EXPECT_THAT(Refusal({"N=1,"}), FailsWith("empty"));
  EXPECT_THAT(Refusal({"N=1", "N=2"}), FailsWith("once"));
  Strings huge(64);
  for (size_t i = 0; i < huge.size(); ++i) huge[i] = absl::StrCat("N", i, "=0,1");
  EXPECT_THAT(Refusal(huge), FailsWith("split it"));
}

// NAME=0,1,...
std::string Counting(std::string_view name, int count) {
  std::string define = absl::StrCat(name, "=0");
  for (int value = 1; value < count; ++value) absl::StrAppend(&define, ",", value);
  return define;
}

TEST(ExpandSweep, CountsTheCandidatesOfAllFiles) {
  const Strings defines = {Counting("M", 250), Counting("N", 100)};
  const Strings names = Names({"a.c", "b.c"}, defines);
  EXPECT_EQ(names.size(), 50'000);
  EXPECT_EQ(names.back(), "b.c M=249 N=99");
  EXPECT_THAT(ExpandSweep(Strings{"a.c", "b.c", "c.so"}, defines), FailsWith("over 50000"));
}

TEST(ExpandSweep, CountsTheDefinitionsOfAllCandidates) {
  // With "N=1", each of the 1024 has 16 KiB.
  Strings defines = {"N=" + absl::StrJoin(std::vector(1024, 1), ","), "TEXT="};
  defines[1].resize((16 << 10) - 3, 'x');
  EXPECT_OK(Refusal(defines));
  defines[1] += 'x';
  EXPECT_THAT(Refusal(defines), FailsWith("take over 16 MiB"));
}

}  // namespace
}  // namespace kdyno
