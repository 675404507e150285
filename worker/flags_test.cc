#include "worker/flags.h"

#include "core/base/status_matchers.h"

namespace kdyno {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::Pair;

TEST(WorkerFlagsTest, ReadsValues) {
  ASSERT_OK_AND_ASSIGN(const WorkerFlags flags,
                       ParseWorkerFlags({"--cpus", "0-1,4", "--label", "a=b=c", "--label",
                                         "d=", "--cache-size", "3M", "--allow-read", "."}));
  EXPECT_THAT(flags.cpus, ElementsAre(0, 1, 4));
  EXPECT_THAT(flags.labels, ElementsAre(Pair("a", "b=c"), Pair("d", "")));
  EXPECT_EQ(flags.cache_bytes, 3 << 20);
  EXPECT_THAT(flags.readable_paths, ElementsAre(std::filesystem::current_path()));
  EXPECT_NE(flags.name, "");
  EXPECT_FALSE(flags.allow_unconfined);
}

TEST(WorkerFlagsTest, EmbeddedIsHiddenAndAllowsUnconfined) {
  EXPECT_TRUE(ParseWorkerFlags({"--embedded"}).value().allow_unconfined);
  EXPECT_THAT(ParseWorkerFlags({"--help"}).value().help,
              AllOf(HasSubstr("--cpus"), HasSubstr("\n  kdyno worker --coordinator"),
                    Not(HasSubstr("--embedded"))));
}

TEST(WorkerFlagsTest, RefusesBadValuesByName) {
  EXPECT_THAT(ParseWorkerFlags({"--device", "tpu"}), FailsWith("no device 'tpu'"));
  EXPECT_THAT(ParseWorkerFlags({"--device", "cuda:-1"}), FailsWith("no device 'cuda:-1'"));
  EXPECT_THAT(ParseWorkerFlags({"--device", "cuda:"}), FailsWith("use cpu, hexagon-sim, cuda:N"));
  EXPECT_THAT(ParseWorkerFlags({"--device", "cuda:1", "--cpus", "0"}), FailsWith("--cpus is for"));
  EXPECT_THAT(ParseWorkerFlags({"--device", "cuda", "--cores", "2"}), FailsWith("--cores is for"));
  EXPECT_THAT(ParseWorkerFlags({"--cores", "0"}), FailsWith("--cores"));
  EXPECT_THAT(ParseWorkerFlags({"--cores", "1", "--cpus", "0"}), FailsWith("excludes"));
  EXPECT_THAT(ParseWorkerFlags({"--cpus", "many"}), FailsWith("'many'"));
  EXPECT_THAT(ParseWorkerFlags({"--label", "rack"}), FailsWith("KEY=VALUE"));
  EXPECT_THAT(ParseWorkerFlags({"--label", "a=1", "--label", "a=2"}), FailsWith("twice"));
  EXPECT_THAT(ParseWorkerFlags({"--cache-size", "lots"}), FailsWith("--cache-size"));
  EXPECT_THAT(ParseWorkerFlags({"--allow-read", "no/such"}), FailsWith("no/such"));
  EXPECT_THAT(ParseWorkerFlags({"--fast"}), FailsWith("--fast"));
}

}  // namespace
}  // namespace kdyno
