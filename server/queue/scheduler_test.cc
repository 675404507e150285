// The queue as workers see it.
#include <cmath>
#include <map>
#include <string>
#include <vector>

#include "core/base/status_matchers.h"
#include "core/runner/result.h"
#include "server/queue/test_farm.h"

namespace kdyno {
namespace {

using Counts = std::map<std::string, int>;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

class SchedulerTest : public testing::Test, public TestFarm {
 protected:
  using TestFarm::Run;

  // A worker starts its first group and is lost.
  void LoseWorker() {
    TestWorker& worker = Join("doomed");
    worker.Start(worker.oldest());
    worker.Leave();
  }

  std::string Message(const std::string& id) { return Poll(id)[0].result().message(); }
};

TEST_F(SchedulerTest, RefusesABadGreeting) {
  v1::WorkRequest hello;
  EXPECT_THAT(Connect().Say(hello), FailsWith("Hello first"));
  hello.mutable_hello();
  EXPECT_THAT(Connect().Say(hello), FailsWith("upgrade the worker"));
  hello.mutable_hello()->set_protocol(99);
  EXPECT_THAT(Connect().Say(hello), FailsWith("upgrade the coordinator"));
  hello.mutable_hello()->set_protocol(1);
  EXPECT_THAT(Connect().Say(hello), FailsWith("0 slots"));
  EXPECT_THAT(Join("w").Say(hello), FailsWith("only once"));
}

TEST_F(SchedulerTest, ListsWorkersUnderNamesOfTheirOwn) {
  Join("w");
  EXPECT_EQ(Join(TestWorkerInfo("w", 4)).name, "w-2");
  v1::ListWorkersRequest request;
  request.mutable_placement()->set_threads(4);
  ASSERT_OK_AND_ASSIGN(const auto wide, queue().ListWorkers(request));
  ASSERT_EQ(wide.workers_size(), 1);
  EXPECT_EQ(wide.workers(0).info().name(), "w-2");
  request.mutable_placement()->set_threads(5);
  EXPECT_THAT(queue().ListWorkers(request).value().mismatch(), HasSubstr("w-2"));
}

TEST_F(SchedulerTest, AWorkerHoldsOneGroupMoreThanItCanRun) {
  TestWorker& worker = Join(TestWorkerInfo("w", 3));
  const std::string batch = Run(640);
  EXPECT_THAT(worker.GroupSizes(), ElementsAre(8, 8, 8, 8));
  EXPECT_EQ(worker.groups[worker.oldest()].inputs(0).placement().threads(), 1);
  ASSERT_OK(queue().Cancel(IdsOf({batch})));
  worker.FinishAll();

  v1::RunRequest wide = TestRequest(640);
  for (auto& input : *wide.mutable_inputs()) input.mutable_placement()->set_threads(3);
  Run(wide);
  EXPECT_THAT(worker.GroupSizes(), ElementsAre(8, 8));
}

TEST_F(SchedulerTest, GroupsFollowTheMeasuredDeviceTime) {
  TestWorker& worker = Join("w");
  Run(640);
  worker.Finish(worker.oldest(), /*device_seconds=*/0.12);
  EXPECT_THAT(worker.GroupSizes(), ElementsAre(8, 10));
}

TEST_F(SchedulerTest, ABatchIsSpreadOverTheWorkers) {
  const TestWorker& first = Join("first");
  const TestWorker& second = Join("second");
  Run(10);
  EXPECT_THAT(first.GroupSizes(), ElementsAre(5));
  EXPECT_THAT(second.GroupSizes(), ElementsAre(5));
}

TEST_F(SchedulerTest, InputsThatAreTimedTogetherShareAGroup) {
  const TestWorker& first = Join("first");
  const TestWorker& second = Join("second");
  v1::RunRequest request = TestRequest(10);
  for (RunnerInput& input : *request.mutable_inputs()) {
    input.mutable_timing()->set_together(true);
    input.mutable_timing()->mutable_fixed()->set_min_repeat_ms(5000);
  }
  Run(request);
  EXPECT_THAT(first.GroupSizes(), ElementsAre(10));
  EXPECT_THAT(second.GroupSizes(), IsEmpty());
}

TEST_F(SchedulerTest, ShortRequestsPassASweepWithoutStarvingIt) {
  TestWorker& worker = Join("w");
  Run(6400);
  std::vector<int> sizes;
  for (int i = 0; i < 4; ++i) {
    Run(1);
    Run(1);
    worker.Finish(worker.oldest());
    sizes.push_back(worker.GroupSizes().back());
  }
  EXPECT_THAT(sizes, ElementsAre(1, 1, 64, 1));
}

TEST_F(SchedulerTest, AnIdleWorkerGetsTheGroupThatAnotherHasNotStarted) {
  TestWorker& busy = Join("busy");
  const std::string batch = Run(128);
  busy.Start(busy.oldest());
  Join(TestWorkerInfo("unlike", 1, "other model"));
  EXPECT_THAT(busy.recalled, IsEmpty());
  TestWorker& idle = Join("idle");
  ASSERT_THAT(busy.recalled, ElementsAre(busy.newest()));
  busy.Return(busy.newest());
  EXPECT_THAT(idle.GroupSizes(), ElementsAre(64));
  EXPECT_THAT(idle.recalled, IsEmpty());
  busy.FinishAll();
  idle.FinishAll();
  EXPECT_EQ(Count(batch), (Counts{{"ok", 128}}));
  for (const v1::RunnerFuture& future : Poll(batch)) EXPECT_EQ(future.result().attempts(), 1);
}

TEST_F(SchedulerTest, ASilentWorkerLosesItsLeaseAndItsLateResultsAreIgnored) {
  TestWorker& frozen = Join("frozen");
  const std::string batch = Run(1);
  frozen.Start(frozen.oldest());
  TestWorker& other = Join("other");
  TestWorker& mute = Connect();
  frozen.silent = mute.silent = true;
  Pass(11);
  EXPECT_TRUE(frozen.connected);
  EXPECT_EQ(other.heartbeats, 11);
  Pass(1);
  EXPECT_FALSE(frozen.connected || mute.connected);

  v1::WorkRequest late;
  late.mutable_finished()->set_group_id(frozen.oldest());
  *late.mutable_finished()->add_results() = FailedResult(v1::STATUS_CRASH, "late");
  EXPECT_FALSE(frozen.Say(late).ok());
  EXPECT_OK(other.Say(late));
  late.mutable_finished()->set_group_id(other.oldest());
  other.FinishAll();
  EXPECT_OK(other.Say(late));
  EXPECT_EQ(Count(batch), (Counts{{"ok", 1}}));
  EXPECT_EQ(Poll(batch)[0].result().attempts(), 2);
}

TEST_F(SchedulerTest, AfterTwoLossesAnInputRunsAloneAndAfterFiveItIsLost) {
  const std::string batch = Run(3);
  LoseWorker();
  LoseWorker();
  Restart();
  LoseWorker();
  LoseWorker();
  EXPECT_EQ(Count(batch), (Counts{{"queued", 3}}));
  LoseWorker();
  EXPECT_THAT(Message(batch), HasSubstr("doomed: it left"));

  TestWorker& worker = Join(TestWorkerInfo("w", 4));
  EXPECT_THAT(worker.GroupSizes(), ElementsAre(1));
  worker.FinishAll();
  EXPECT_EQ(Count(batch), (Counts{{"ok", 2}, {"worker_lost", 1}}));
}

TEST_F(SchedulerTest, ABusyWorkerIsEmptiedForAnInputThatRunsAlone) {
  TestWorker& worker = Join("w");
  const std::string suspect = Run(1);
  worker.Return(worker.oldest(), "failed");
  Pass(1);
  Run(3100);
  worker.Return(worker.oldest(), "failed");
  Pass(2);
  for (int i = 0; i < 3 && worker.GroupSizes() != std::vector{1}; ++i)
    worker.Finish(worker.oldest());
  ASSERT_THAT(worker.GroupSizes(), ElementsAre(1));
  worker.Finish(worker.oldest());
  EXPECT_EQ(Count(suspect), (Counts{{"ok", 1}}));
}

TEST_F(SchedulerTest, OnlyAStartedGroupOnALostWorkerCounts) {
  const std::string batch = Run(3);
  for (int i = 0; i < 6; ++i) {
    Join("never starts").Leave();
    TestWorker& polite = Join("shuts down");
    polite.Start(polite.oldest());
    polite.Return(polite.oldest());
    EXPECT_THAT(polite.groups, IsEmpty());
    polite.Leave();
    TestWorker& orphan = Join("loses its coordinator");
    orphan.Start(orphan.oldest());
    if (i % 2 == 0) {
      queue().Stop();
      orphan.Leave();
    }
    Restart();
  }
  EXPECT_EQ(Count(batch), (Counts{{"queued", 3}}));
  EXPECT_THAT(Join("w").GroupSizes(), ElementsAre(3));
}

TEST_F(SchedulerTest, ABrokenWorkerDoesNotUseUpTheAttempts) {
  TestWorker& sound = Join("sound");
  TestWorker& broken = Join("broken");
  const std::string batch = Run(200);
  while (!sound.groups.empty() || !broken.groups.empty()) {
    while (!broken.groups.empty()) broken.Return(broken.oldest(), "no space left");
    if (!sound.groups.empty()) sound.Finish(sound.oldest());
  }
  EXPECT_EQ(Count(batch), (Counts{{"ok", 200}}));
}

TEST_F(SchedulerTest, ABrokenWorkerRestsLongerAfterEachFailure) {
  TestWorker& broken = Join("broken");
  TestWorker& sound = Join("sound");
  Run(3100);
  for (const double rest_s : {2, 8, 32, 60, 60}) {
    ASSERT_EQ(broken.groups.size(), 2);
    for (int i = 0; i < 2; ++i) broken.Return(broken.oldest(), "no space left");
    for (int i = 0; i < 3; ++i) sound.Finish(sound.oldest());
    Pass(rest_s - 1);
    ASSERT_THAT(broken.groups, IsEmpty());
    Pass(1);
  }
}

TEST_F(SchedulerTest, AnOnlyWorkerRestsTwiceAndThenFailsFast) {
  TestWorker& worker = Join("w");
  const std::string batch = Run(1);
  for (const double rest_s : {1, 2}) {
    worker.Return(worker.oldest(), "out of memory");
    Pass(rest_s - 0.5);
    ASSERT_THAT(worker.groups, IsEmpty());
    Pass(0.5);
  }
  while (!worker.groups.empty()) worker.Return(worker.oldest(), "out of memory");
  EXPECT_EQ(Count(batch), (Counts{{"worker_lost", 1}}));
}

TEST_F(SchedulerTest, ABrokenWorkerDoesNotHoldABatchToItsDeviceModel) {
  TestWorker& broken = Join(TestWorkerInfo("broken", 1, "A"));
  TestWorker& sound = Join(TestWorkerInfo("sound", 1, "B"));
  const std::string batch = Run(200);
  for (int i = 0; i < 2; ++i) broken.Return(broken.oldest(), "no space left");
  EXPECT_THAT(broken.groups, IsEmpty());
  sound.FinishAll();
  EXPECT_EQ(Count(batch), (Counts{{"ok", 200}}));
}

TEST_F(SchedulerTest, MalformedResultsAreTheWorkersFailure) {
  TestWorker& worker = Join("w");
  const std::string batch = Run(1);
  RunnerResult no_time = TestResult({});
  no_time.set_time_s(NAN);
  for (const std::vector<RunnerResult>& results : {std::vector<RunnerResult>(),
                                                   {RunnerResult()},
                                                   {FailedResult(v1::STATUS_CANCELLED, "")},
                                                   {TestResult({}, /*device_seconds=*/-1)},
                                                   {no_time}}) {
    ASSERT_EQ(Count(batch), (Counts{{"queued", 1}}));
    worker.Finish(worker.oldest(), results);
    Pass(2);
  }
  EXPECT_EQ(Count(batch), (Counts{{"worker_lost", 1}}));
  EXPECT_THAT(Message(batch), HasSubstr("the time nan"));
}

TEST_F(SchedulerTest, ABatchStaysOnItsDeviceModelAcrossARestart) {
  v1::RunRequest request = TestRequest(192);
  request.mutable_inputs(191)->mutable_placement()->set_target(
      "llvm");  // The default, spelled out.
  const std::string batch = Run(request);
  Join(TestWorkerInfo("measures nothing", 1, "A")).Leave();
  TestWorker& worker = Join(TestWorkerInfo("w", 1, "B"));
  worker.Finish(worker.oldest());
  Restart();
  EXPECT_THAT(Join(TestWorkerInfo("unlike", 1, "A")).groups, IsEmpty());
  Pass(30);
  EXPECT_EQ(Count(batch), (Counts{{"no_worker", 128}, {"ok", 64}}));
  EXPECT_THAT(Message(batch + "-191"), HasSubstr("stays on B"));
}

TEST_F(SchedulerTest, TheQueueTimeoutRunsOnlyWhileNoWorkerMatches) {
  const std::string batch = Run(93);
  Pass(29);
  TestWorker& worker = Join("w");
  Pass(100);
  worker.Leave();
  Pass(29);
  Restart();
  Pass(29);
  EXPECT_EQ(Count(batch), (Counts{{"queued", 93}}));
  Pass(1);
  EXPECT_EQ(Count(batch), (Counts{{"no_worker", 93}}));
}

TEST_F(SchedulerTest, WorkersGetTimeToRejoinAfterARestart) {
  Join("w");
  v1::RunRequest request = TestRequest(1);
  request.mutable_inputs(0)->mutable_limits()->set_queue_timeout_s(0);
  const std::string batch = Run(request);
  Restart();
  Pass(4);
  EXPECT_EQ(Count(batch), (Counts{{"queued", 1}}));
  Pass(1);
  EXPECT_EQ(Count(batch), (Counts{{"no_worker", 1}}));
}

TEST_F(SchedulerTest, AnInputThatFitsNoWorkerHarmsNoOther) {
  TestWorker& worker = Join("small");
  v1::RunRequest request = TestRequest(3);
  (*request.mutable_inputs(0)->mutable_placement()->mutable_labels())["rack"] = "9";
  v1::Tensor& tensor = *request.mutable_inputs(1)->add_arguments()->mutable_tensor();
  tensor.set_dtype("f32");
  tensor.add_shape(1 << 20);
  const std::string batch = Run(request);
  worker.FinishAll();
  Pass(30);
  EXPECT_EQ(Count(batch), (Counts{{"no_worker", 2}, {"ok", 1}}));
  EXPECT_THAT(Message(batch), testing::AllOf(HasSubstr("rack=9"), HasSubstr("small")));
}

TEST(Scheduler, NothingTimesOutWhileAWorkerIsExpected) {
  TestFarm farm({.scheduler = {.expect_worker = true}, .queue_timeout_s = 0});
  const std::string batch = farm.Run(1);
  TestWorker& worker = farm.Join("w");
  EXPECT_OK(farm.queue().AwaitWorker());
  worker.Leave();
  farm.Pass(100);
  EXPECT_EQ(farm.Count(batch), (Counts{{"queued", 1}}));
  farm.queue().StopExpectingWorker("it cannot start");
  EXPECT_OK(farm.queue().AwaitWorker());
  EXPECT_EQ(farm.Count(batch), (Counts{{"no_worker", 1}}));
  EXPECT_EQ(farm.Poll(batch)[0].result().message(), "it cannot start");
}

}  // namespace
}  // namespace kdyno
