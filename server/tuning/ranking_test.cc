#include "server/tuning/ranking.h"

#include <string>
#include <vector>

#include "gtest/gtest.h"

namespace kdyno {
namespace {

class RankingTest : public testing::Test {
 protected:
  void StartJob() { source_ = {"job" + std::to_string(records_.size()), std::ssize(records_)}; }
  void StartImport() { source_ = {"import" + std::to_string(records_.size())}; }

  RecordSummary& Trial(const std::string& program, double time_s) {
    const int64_t serial = std::ssize(records_) + 1;
    return records_.emplace_back(serial, program, v1::STATUS_OK, time_s, false, serial, source_);
  }
  void Winner(const std::string& program, double time_s) { Trial(program, time_s).is_final = true; }

  std::string Best(const std::set<std::string>& condemned = {}) const {
    const RecordSummary* const best = ChooseBest(records_, condemned);
    return best == nullptr ? "none" : best->program + (best->is_final ? " in finals" : " once");
  }

  std::vector<RecordSummary> records_;
  RecordSource source_ = {"first"};
};

TEST_F(RankingTest, WithNoFinalsTheFastestTrialIsBest) {
  Trial("crashed", 0).status = v1::STATUS_CRASH;
  EXPECT_EQ(Best(), "none");
  Trial("a", 2);
  Trial("b", 1);
  EXPECT_EQ(Best(), "b once");
}

TEST_F(RankingTest, AWinnerBeatsItsJobsLuckyTrials) {
  Trial("lucky", 1);
  Trial("a", 2);
  Winner("a", 3);
  EXPECT_EQ(Best(), "a in finals");
}

TEST_F(RankingTest, ALaterJobsWinnerStandsThoughTheMachineWasSlower) {
  Winner("a", 10);
  StartJob();
  Winner("b", 12);
  EXPECT_EQ(Best(), "b in finals");
}

TEST_F(RankingTest, ACancelledJobsBestMustWinByMoreThanLuck) {
  Winner("a", 100);
  StartJob();
  Trial("b", 97);
  EXPECT_EQ(Best(), "a in finals");
  Trial("c", 90);
  EXPECT_EQ(Best(), "c once");
}

TEST_F(RankingTest, WinnersThatNeverMetAreRankedByTime) {
  Winner("a", 10);
  StartImport();
  Winner("b", 11);
  EXPECT_EQ(Best(), "a in finals");
  StartImport();
  Winner("c", 9);
  EXPECT_EQ(Best(), "c in finals");
}

TEST_F(RankingTest, AnImportKeepsItsOwnOrderUnlessThatCannotBe) {
  StartImport();
  Winner("a", 10);
  Winner("b", 11);
  EXPECT_EQ(Best(), "b in finals");
  Winner("from another database", 30);
  EXPECT_EQ(Best(), "b in finals");
}

TEST_F(RankingTest, ACondemnedProgramIsNeverBestAndHasBeatenNobody) {
  Trial("a", 2);
  Winner("wrong", 1);
  EXPECT_EQ(Best({"wrong"}), "a once");
}

}  // namespace
}  // namespace kdyno
