// How users share workers, on the real queue with made-up device times.
#include "core/base/retry_delay.h"
#include "core/base/status_matchers.h"
#include "server/queue/test_farm.h"

namespace kdyno {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

class SharesTest : public testing::Test {
 protected:
  absl::StatusOr<v1::RunResponse> Run(const std::string& user, int count, int priority = 0,
                                      const std::string& model = "") {
    v1::RunRequest request = TestRequest(count);
    for (RunnerInput& input : *request.mutable_inputs()) {
      input.mutable_limits()->set_priority(priority);
      input.mutable_placement()->set_device_model(model);
    }
    return farm_.RunAs(user, request);
  }

  // Returns the share of the worker's time that "a" gets, of so many groups.
  double ShareOfA(TestWorker& worker, int groups) {
    std::map<std::string, double> used;
    for (int i = 0; i < groups; ++i) {
      const v1::Group group = worker.groups.at(worker.oldest());
      const std::string& owner = group.inputs(0).owner();
      used[owner] += group.inputs_size() * seconds_[owner];
      worker.Finish(group.id(), seconds_[owner]);
    }
    return used["a"] / (used["a"] + used["b"]);
  }

  std::map<std::string, double> seconds_ = {{"a", 0.1}, {"b", 0.1}};  // For each input.
  v1::Allowance of_a_ = NoLimits("a");
  TestFarm farm_{{.allowance_of = [this](const std::string& user) {
    return user == "a" ? of_a_ : NoLimits(user);
  }}};
};

TEST_F(SharesTest, UsersGetEqualTimeWhateverTheirBatchesAndKernels) {
  TestWorker& worker = farm_.Join("w");
  seconds_ = {{"a", 0.004}, {"b", 0.05}};
  ASSERT_OK(Run("a", 20000));
  for (int i = 0; i < 10; ++i) ASSERT_OK(Run("b", 300));
  EXPECT_NEAR(ShareOfA(worker, 300), 0.5, 0.05);
}

TEST_F(SharesTest, AShareOfThreeGetsThreeQuarters) {
  of_a_.set_share(3);
  TestWorker& worker = farm_.Join("w");
  for (const char* user : {"a", "b"}) ASSERT_OK(Run(user, 3000));
  EXPECT_NEAR(ShareOfA(worker, 200), 0.75, 0.03);
}

TEST_F(SharesTest, TimeUsedAloneOrOnAnotherModelIsNotHeldAgainstAUser) {
  TestWorker& cpu = farm_.Join(TestWorkerInfo("cpu", 1, "cpu"));
  TestWorker& other = farm_.Join(TestWorkerInfo("other", 1, "other"));
  ASSERT_OK(Run("a", 3000, 0, "cpu"));
  ASSERT_OK(Run("a", 3000, 0, "other"));
  EXPECT_EQ(ShareOfA(cpu, 50), 1);
  EXPECT_EQ(ShareOfA(other, 100), 1);
  ASSERT_OK(Run("b", 3000, 0, "cpu"));
  EXPECT_NEAR(ShareOfA(cpu, 100), 0.5, 0.05);
}

TEST_F(SharesTest, ANewcomerTakesThePlaceOfTheGroupThatWaits) {
  TestWorker& worker = farm_.Join("w");
  ASSERT_OK(Run("a", 10000));
  worker.Start(worker.oldest());
  ASSERT_OK(Run("b", 1));
  ASSERT_THAT(worker.recalled, ElementsAre(worker.newest()));
  worker.Return(worker.newest());
  EXPECT_EQ(worker.groups.at(worker.newest()).inputs(0).owner(), "b");
}

TEST_F(SharesTest, ANewcomerFindsTheGroupThatWaitsThoughALaterOneRuns) {
  TestWorker& worker = farm_.Join("w");
  ASSERT_OK(Run("a", 10000));
  worker.Start(worker.newest());
  ASSERT_OK(Run("b", 1));
  EXPECT_THAT(worker.recalled, ElementsAre(worker.oldest()));
}

TEST_F(SharesTest, AnotherUsersSweepDoesNotStarveAnInputThatRunsAlone) {
  TestWorker& worker = farm_.Join("w");
  const std::string suspect = Run("b", 1)->batch_id();
  worker.Return(worker.oldest(), "failed");
  farm_.Pass(1);
  ASSERT_OK(Run("a", 10000));
  worker.Return(worker.oldest(), "failed");
  farm_.Pass(2);
  for (int i = 0; i < 5; ++i) worker.Finish(worker.oldest());
  EXPECT_EQ(farm_.Count(suspect)["ok"], 1);
}

TEST_F(SharesTest, APriorityOrdersOnlyItsUsersOwnBatches) {
  ASSERT_OK(Run("a", 3000));
  const std::string urgent = Run("a", 100, 1)->batch_id();
  ASSERT_OK(Run("b", 3000, -5));
  farm_.Restart();
  TestWorker& worker = farm_.Join("w");
  EXPECT_NEAR(ShareOfA(worker, 18), 0.5, 0.1);
  EXPECT_EQ(farm_.Count(urgent)["ok"], 100);
}

TEST_F(SharesTest, AFullQueueRefusesUntilThereIsRoom) {
  of_a_.set_max_queued(10);
  const std::string first = Run("a", 9)->batch_id();
  EXPECT_OK(Run("a", 1));
  EXPECT_TRUE(RetryDelayOf(Run("a", 1).status()));
  EXPECT_THAT(Run("a", 11), FailsWith("split it"));
  EXPECT_FALSE(RetryDelayOf(Run("a", 11).status()));
  EXPECT_OK(Run("b", 11));
  ASSERT_OK(farm_.queue().Cancel(IdsOf({first})));
  EXPECT_OK(Run("a", 9));
}

TEST_F(SharesTest, ADaysDeviceTimeIsRememberedAcrossARestart) {
  of_a_.set_daily_device_s(10);
  TestWorker& worker = farm_.Join("w");
  for (const double seconds : {9.5, 0.5}) {
    ASSERT_OK(Run("a", 1));
    worker.Finish(worker.oldest(), seconds);
  }
  farm_.Restart();
  const absl::Status refusal = Run("a", 1).status();
  EXPECT_THAT(refusal, FailsWith("a has used its 10 s of device time"));
  EXPECT_GT(RetryDelayOf(refusal), std::chrono::hours(22));
  EXPECT_LE(RetryDelayOf(refusal), std::chrono::hours(24));
}

TEST_F(SharesTest, ADrainedWorkerFinishesWhatItRunsAndItsQueueWaits) {
  TestWorker& worker = farm_.Join("w");
  const std::string batch = Run("a", 200)->batch_id();
  worker.Start(worker.oldest());
  ASSERT_OK(farm_.queue().Drain("w"));
  ASSERT_THAT(worker.recalled, ElementsAre(worker.newest()));
  worker.Return(worker.newest());
  worker.FinishAll();
  farm_.Pass(100);
  EXPECT_THAT(worker.groups, IsEmpty());
  EXPECT_EQ(farm_.Count(batch)["queued"], 150);
  ASSERT_OK(farm_.queue().ResumeWorker("w"));
  worker.FinishAll();
  EXPECT_EQ(farm_.Count(batch)["ok"], 200);
  EXPECT_THAT(farm_.queue().Drain("x"), FailsWith("no worker named 'x'"));
}

}  // namespace
}  // namespace kdyno
