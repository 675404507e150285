#include "core/search/tuner/budget.h"

#include <deque>
#include <vector>

#include "gtest/gtest.h"

namespace kdyno::search {
namespace {

class BudgetTest : public testing::Test {
 protected:
  // Its best time is 1, and that of its first trial was `first`.
  TaskState& AddTask(int64_t trials, double trial_seconds = 0.1, double first = 1) {
    v1::TaskProgress& progress = progress_.emplace_back();
    progress.set_trials(trials);
    if (trials > 0) {
      progress.mutable_best()->set_time_s(1);
      for (const auto& [trial, seconds] : {std::pair(int64_t{1}, first), std::pair(trials, 1.0)}) {
        v1::Improvement& point = *progress.add_improvements();
        point.set_trial(trial);
        point.set_time_s(seconds);
      }
    }
    return tasks_.emplace_back(&progress, 1, 0, trial_seconds);
  }

  Budget At(double elapsed_s) const { return {spec_, tasks_, elapsed_s, 1}; }

  v1::TuneSpec spec_;
  std::deque<v1::TaskProgress> progress_;
  std::vector<TaskState> tasks_;
};

TEST_F(BudgetTest, GainGrowsWithWeightTimeAndImprovementAndFallsWithTrials) {
  const double plain = ExpectedGain(AddTask(40));
  EXPECT_GT(plain, 0);
  EXPECT_GT(ExpectedGain(AddTask(40, 0.1, 1.5)), plain);
  EXPECT_LT(ExpectedGain(AddTask(80)), plain);
  tasks_[0].weight = 3;
  progress_[0].mutable_best()->set_time_s(2);
  EXPECT_DOUBLE_EQ(ExpectedGain(tasks_[0]), 6 * plain);
}

TEST_F(BudgetTest, EachTaskHasAFirstBatchWhateverItsWeight) {
  spec_.set_trials(1000);
  AddTask(9).weight = 1e6;
  AddTask(1);
  AddTask(0);
  EXPECT_EQ(At(0).Next()->task, 2);
  EXPECT_EQ(At(0).Next()->count, 1);
  progress_[2].set_exhausted(true);
  EXPECT_EQ(At(0).Next()->task, 1);
  tasks_[1].pending = 8;
  EXPECT_EQ(At(0).Next()->task, 0);
}

TEST_F(BudgetTest, TimeGoesWhereTrialsAreCheap) {
  spec_.set_time_s(100);
  AddTask(20, 1);
  AddTask(20, 0.1);
  EXPECT_EQ(At(0).Next()->task, 1);
}

TEST_F(BudgetTest, NoBatchIsBegunThatWouldNotEndBeforeTheFinals) {
  spec_.set_time_s(30);
  AddTask(100);
  EXPECT_NEAR(At(0).SearchSecondsLeft(), 26.4, 1e-9);
  EXPECT_GE(At(10).Next()->count, 8);
  EXPECT_LE(At(26).Next()->count, 4);
  EXPECT_LE(At(26).Room(0), 4);
  tasks_[0].pending = 4;
  EXPECT_FALSE(At(26).Next());
  EXPECT_GE(At(26.4).Finalists(0), 6);
}

TEST_F(BudgetTest, ASlowKernelGetsOneCandidateAndNoFinals) {
  spec_.set_time_s(3);
  AddTask(0, 5);
  EXPECT_EQ(At(4).Next()->count, 1);
  progress_[0].set_trials(1);
  EXPECT_FALSE(At(1).Next());
  EXPECT_EQ(At(1).Finalists(0), 0);
}

TEST_F(BudgetTest, AGuessThatTrialsAreSlowIsPutToTheTest) {
  spec_.set_time_s(10);
  AddTask(5, 12).is_guess = true;
  EXPECT_EQ(At(0).Next()->count, 1);
  EXPECT_FALSE(At(10).Next());
}

TEST_F(BudgetTest, ThereAreNoFinalsForOne) {
  spec_.set_time_s(3);
  AddTask(8, 0.35);
  EXPECT_EQ(At(2.7).Finalists(0), 2);
  EXPECT_EQ(At(3).Finalists(0), 0);
}

}  // namespace
}  // namespace kdyno::search
