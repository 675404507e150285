#include "server/queue/grouping.h"

#include <algorithm>
#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace kdyno {
namespace {

using testing::ElementsAre;

std::vector<int> Split(GroupingFacts facts) {
  std::vector<int> sizes;
  for (facts.waiting = facts.total; facts.waiting > 0; facts.waiting -= sizes.back()) {
    sizes.push_back(GroupSize(facts));
  }
  return sizes;
}

TEST(GroupSize, IsAboutASecondInEvenParts) {
  EXPECT_THAT(Split({.seconds_each = 0.04, .total = 64}), ElementsAre(22, 21, 21));
  EXPECT_THAT(Split({.seconds_each = 60, .total = 3}), ElementsAre(1, 1, 1));
}

TEST(GroupSize, IsAtMost64) {
  EXPECT_THAT(Split({.seconds_each = 1e-30, .total = 128}), ElementsAre(64, 64));
}

TEST(GroupSize, SpreadsOverAllWorkersAndOverSlotsOnlyIfThereIsPlenty) {
  EXPECT_THAT(Split({.total = 6, .workers = 3, .slots = 3}), ElementsAre(2, 2, 2));
  EXPECT_THAT(Split({.total = 6, .slots = 3}), ElementsAre(6));
  EXPECT_THAT(Split({.total = 60, .slots = 3}), ElementsAre(20, 20, 20));
}

TEST(GroupSize, DoesNotSpreadAMeasuredBatchOverBusyWorkers) {
  GroupingFacts facts = {.total = 6, .workers = 3, .slots = 3, .backlog = 1000};
  EXPECT_THAT(Split(facts), ElementsAre(6));
  facts.is_guess = true;
  EXPECT_THAT(Split(facts), ElementsAre(2, 2, 2));
}

TEST(GroupSize, LeavesNoPeerWithoutAVote) {
  for (int total = 1; total < 200; ++total) {
    for (const double seconds : {1e-6, 0.05, 10.0}) {
      const std::vector<int> sizes = Split({Company::kPeers, seconds, false, total, 0, 5, 20});
      EXPECT_GE(std::ranges::min(sizes), std::min(total, 8)) << total << " of " << seconds;
      EXPECT_LE(std::ranges::max(sizes), 64);
    }
  }
}

TEST(GroupSize, IsSmallWhileALongSweepsTimeIsAGuess) {
  EXPECT_EQ(GroupSize({.is_guess = true, .total = 1000, .waiting = 1000}), 8);
  EXPECT_EQ(GroupSize({.is_guess = true, .total = 64, .waiting = 64}), 64);
}

TEST(GroupSize, KeepsAPairTogether) {
  EXPECT_THAT(Split({Company::kPair, 60, false, 2, 0, 2, 2}), ElementsAre(2));
}

TEST(GuessSeconds, FollowsTheTimingMethod) {
  RunnerInput input;
  EXPECT_DOUBLE_EQ(GuessSeconds(input), 0.016);
  v1::FixedTiming& fixed = *input.mutable_timing()->mutable_fixed();
  EXPECT_DOUBLE_EQ(GuessSeconds(input), 0.002);
  fixed.set_min_repeat_ms(100);
  fixed.set_repeat(3);
  fixed.set_alloc_repeat(2);
  EXPECT_DOUBLE_EQ(GuessSeconds(input), 0.6);
}

}  // namespace
}  // namespace kdyno
