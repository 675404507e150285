// The queue as clients see it.
#include "server/queue/queue.h"

#include <map>
#include <string>
#include <thread>
#include <vector>

#include "core/base/digest.h"
#include "core/base/status_matchers.h"
#include "server/queue/test_farm.h"
#include "server/store/full_disk.h"

namespace kdyno {
namespace {

using Counts = std::map<std::string, int>;
using testing::ElementsAre;

std::vector<std::string> Names(const absl::StatusOr<FutureList>& futures) {
  std::vector<std::string> names;
  for (const v1::RunnerFuture& future : futures.value()) names.push_back(future.name());
  return names;
}

v1::CompareRequest TestComparison() {
  v1::CompareRequest request;
  *request.mutable_a() = TestRequest(2).inputs(0);
  *request.mutable_b() = TestRequest(2).inputs(1);
  return request;
}

class QueueTest : public testing::Test, public TestFarm {
 protected:
  using TestFarm::Run;

  void ExpectRefused(const v1::RunRequest& request, absl::StatusCode code, const char* cause) {
    const auto response = queue().Run(request);
    EXPECT_EQ(response.status().code(), code);
    EXPECT_THAT(response, FailsWith(cause));
    EXPECT_TRUE(queue().ListBatches({}).value().batches().empty());
  }
};

TEST_F(QueueTest, AResultSaysWhereAndHowItWasTaken) {
  v1::RunRequest request = TestRequest(1);
  request.mutable_inputs(0)->mutable_kernel()->mutable_build()->set_compiler("cc 1");
  const std::string batch = Run(request);
  TestWorker& worker = Join("w");
  EXPECT_EQ(Count(batch), (Counts{{"queued", 1}}));
  worker.Start(worker.oldest());
  EXPECT_EQ(Count(batch), (Counts{{"running", 1}}));
  worker.FinishAll();

  const RunnerResult result = Poll(batch)[0].result();
  EXPECT_EQ(result.worker(), "w");
  EXPECT_EQ(result.target(), Target::Parse(TestWorkerInfo("w").target())->ToJson());
  EXPECT_EQ(result.device_model(), "model");
  EXPECT_EQ(result.build().compiler(), "cc 1");
  EXPECT_EQ(result.attempts(), 1);
}

TEST_F(QueueTest, ABuildErrorEndsAtOnceAndHarmsNoOther) {
  v1::RunRequest request = TestRequest(2);
  request.mutable_inputs(0)->mutable_kernel()->clear_artifact();
  request.mutable_inputs(0)->mutable_kernel()->mutable_build()->set_error("expected ';'");
  ASSERT_OK_AND_ASSIGN(const v1::RunResponse response, queue().Run(request));
  EXPECT_EQ(response.futures(0).result().message(), "expected ';'");
  EXPECT_EQ(Count(response.batch_id()), (Counts{{"build_error", 1}, {"queued", 1}}));
}

TEST_F(QueueTest, WhatHadNoWorkerToBeBuiltForEndsSoThoughOneHasJoined) {
  const TestWorker& worker = Join("just too late");
  v1::RunRequest request;
  v1::Build& build = *request.add_inputs()->mutable_kernel()->mutable_build();
  build.set_error("no worker is connected");
  build.set_no_worker(true);
  EXPECT_EQ(Count(Run(request)), (Counts{{"no_worker", 1}}));
  EXPECT_TRUE(worker.groups.empty());
}

TEST_F(QueueTest, NoCallTakesMoreFuturesThanTheLimit) {
  ExpectRefused(TestRequest(50'001), absl::StatusCode::kResourceExhausted, "split it");
  const std::vector<std::string> ids(51, Run(1000));
  EXPECT_THAT(queue().Cancel(IdsOf(ids)), FailsWith("over 50000 futures"));
}

TEST_F(QueueTest, OneBadInputRefusesTheBatch) {
  using enum absl::StatusCode;
  v1::RunRequest request = TestRequest(2);
  RunnerInput& input = *request.mutable_inputs(1);
  input.mutable_placement()->set_target("lvm");
  ExpectRefused(request, kInvalidArgument, "input 1 (1): ");
  input.clear_placement();
  input.mutable_timing()->mutable_paired();
  ExpectRefused(request, kInvalidArgument, "call Compare");
  input.clear_timing();

  v1::Tensor& tensor = *input.add_arguments()->mutable_tensor();
  tensor.set_dtype("f32");
  tensor.set_data(DigestOf("abc"));
  ExpectRefused(request, kFailedPrecondition, "is not stored");
  request.add_artifacts()->set_data("abc");
  ExpectRefused(request, kInvalidArgument, "has 3 bytes and its tensor has 4");
  request.mutable_artifacts(0)->set_digest(DigestOf("abcd"));
  ExpectRefused(request, kDataLoss, "send them again");
}

TEST_F(QueueTest, ARetriedRequestQueuesNothingEvenAfterARestart) {
  v1::RunRequest request = TestRequest(2);
  request.set_request_id("once");
  const std::string batch = Run(request);
  Restart();
  EXPECT_EQ(Run(request), batch);
  request.mutable_inputs(0)->set_name("another");
  EXPECT_TRUE(absl::IsAlreadyExists(queue().Run(request).status()));
  EXPECT_EQ(queue().ListBatches({}).value().batches_size(), 1);
}

TEST_F(QueueTest, IdsNameFuturesOrWholeBatchesAndNothingElse) {
  const std::string batch = Run(2);
  EXPECT_THAT(batch, testing::MatchesRegex("[a-z][a-z0-9]{12}"));
  EXPECT_THAT(Names(queue().Poll(IdsOf({batch + "-1", batch}))), ElementsAre("1", "0", "1"));
  for (const char* suffix : {"-2", "--1", "-01", "-+1", "- 1", "-", "x", "-99999999999"}) {
    EXPECT_TRUE(absl::IsNotFound(queue().Cancel(IdsOf({batch, batch + suffix})))) << suffix;
  }
  EXPECT_EQ(Count(batch), (Counts{{"queued", 2}}));
}

TEST_F(QueueTest, CancelEndsAFutureAtOnceAndTellsItsWorker) {
  TestWorker& worker = Join("w");
  const std::string batch = Run(3);
  ASSERT_OK(queue().Cancel(IdsOf({batch + "-2", batch + "-2"})));
  EXPECT_EQ(Count(batch), (Counts{{"cancelled", 1}, {"queued", 2}}));
  EXPECT_THAT(worker.cancelled[worker.oldest()], ElementsAre(2));
  worker.cancelled.clear();  // The results were on their way.
  worker.FinishAll();
  ASSERT_OK(queue().Cancel(IdsOf({batch})));
  EXPECT_EQ(Count(batch), (Counts{{"cancelled", 1}, {"ok", 2}}));
}

TEST_F(QueueTest, AWatchGetsEachFutureOnceInTheOrderOfEnding) {
  const std::string batch = Run(4);
  ASSERT_OK(queue().Cancel(IdsOf({batch + "-3"})));
  ASSERT_OK(queue().Cancel(IdsOf({batch + "-1"})));
  ASSERT_OK_AND_ASSIGN(const auto watch, queue().StartWatch(IdsOf({batch, batch + "-0"})));
  EXPECT_THAT(Names(queue().Collect(*watch)), ElementsAre("3", "1"));
  EXPECT_FALSE(watch->drained());
  Join("w").FinishAll();
  EXPECT_THAT(Names(queue().Collect(*watch)), ElementsAre("0", "2"));
  EXPECT_TRUE(watch->drained());
}

TEST_F(QueueTest, AWatchGetsManyResultsInSeveralMessages) {
  v1::RunRequest request = TestRequest(50);
  for (RunnerInput& input : *request.mutable_inputs()) {
    input.mutable_kernel()->mutable_build()->set_error(std::string(50'000, 'e'));
  }
  ASSERT_OK_AND_ASSIGN(const auto watch, queue().StartWatch(IdsOf({Run(request)})));
  int count = 0;
  while (!watch->drained()) {
    v1::WatchResponse response;
    ASSERT_OK_AND_ASSIGN(*response.mutable_futures(), queue().Collect(*watch));
    EXPECT_LT(response.ByteSizeLong(), 1 << 20);
    count += response.futures_size();
  }
  EXPECT_EQ(count, 50);
}

TEST_F(QueueTest, ListsBatchesWithTheirProgress) {
  TestWorker& worker = Join("w");
  const std::string batch = Run(192);
  worker.Finish(worker.oldest());
  worker.Start(worker.oldest());
  ASSERT_OK(queue().Cancel(IdsOf({batch + "-191"})));
  Run(0);
  v1::ListBatchesRequest request;
  request.set_unfinished_only(true);
  ASSERT_OK_AND_ASSIGN(const auto response, queue().ListBatches(request));
  ASSERT_EQ(response.batches_size(), 1);
  const v1::Batch& listed = response.batches(0);
  EXPECT_THAT((std::vector{listed.ok(), listed.running(), listed.queued(), listed.failed()}),
              ElementsAre(64, 64, 63, 1));
  EXPECT_NEAR(listed.device_seconds(), 64 * 0.016, 1e-9);
}

TEST_F(QueueTest, AComparisonRunsAsOnePairedGroup) {
  TestWorker& worker = Join("w");
  Join("idle");
  v1::CompareRequest request = TestComparison();
  request.mutable_b()->mutable_limits()->set_queue_timeout_s(1);
  ASSERT_OK(queue().Compare(request));
  ASSERT_THAT(worker.GroupSizes(), ElementsAre(2));
  EXPECT_TRUE(worker.groups[worker.oldest()].inputs(1).timing().has_paired());
}

TEST_F(QueueTest, ASideWhosePartnerDidNotBuildIsTimedByItself) {
  v1::CompareRequest request = TestComparison();
  request.mutable_a()->mutable_kernel()->mutable_build()->set_error("no");
  ASSERT_OK(queue().Compare(request));
  TestWorker& worker = Join("w");
  ASSERT_THAT(worker.GroupSizes(), ElementsAre(1));
  EXPECT_FALSE(worker.groups[worker.oldest()].inputs(0).timing().has_paired());
}

TEST_F(QueueTest, CompareRefusesUnlikeSides) {
  std::map<std::string, v1::CompareRequest> requests;
  const auto b = [&](const char* cause) {
    return (requests[cause] = TestComparison()).mutable_b();
  };
  b("arguments")->add_arguments()->mutable_tensor()->set_dtype("f32");
  b("placement")->mutable_placement()->set_threads(2);
  b("check")->mutable_check()->set_atol(1);
  b("cold")->mutable_timing()->set_cold(true);
  b("no timing method")->mutable_timing()->mutable_fixed();
  for (const auto& [cause, request] : requests) {
    EXPECT_THAT(queue().Compare(request), FailsWith(cause));
  }
}

TEST_F(QueueTest, AFullDiskAcknowledgesNothingAndLosesNothing) {
  TestWorker& worker = Join("w");
  const std::string batch = Run(192);
  ASSERT_OK_AND_ASSIGN(const auto watch, queue().StartWatch(IdsOf({batch})));
  absl::Status run;
  absl::Status cancel;
  {
    const FullDisk full;
    run = queue().Run(TestRequest(1)).status();
    worker.FinishAll();
    cancel = queue().Cancel(IdsOf({batch + "-191"}));
    Pass(3);
  }
  EXPECT_FALSE(run.ok() || cancel.ok());
  EXPECT_EQ(Count(batch), (Counts{{"queued", 63}, {"running", 129}}));
  EXPECT_TRUE(queue().Collect(*watch).value().empty());
  EXPECT_TRUE(worker.groups.empty());

  Pass(1);
  worker.FinishAll();
  EXPECT_EQ(Count(batch), (Counts{{"cancelled", 1}, {"ok", 191}}));
  EXPECT_EQ(queue().Collect(*watch).value().size(), 192);
  EXPECT_EQ(queue().ListBatches({}).value().batches_size(), 1);
}

TEST_F(QueueTest, StoppingEndsCallsAndCancelsNothing) {
  TestWorker& worker = Join("w");
  const std::string batch = Run(1);
  ASSERT_OK_AND_ASSIGN(const auto watch, queue().StartWatch(IdsOf({batch})));
  EXPECT_FALSE(queue().StopIfIdle());
  queue().Stop();
  EXPECT_FALSE(worker.connected);
  EXPECT_TRUE(watch->over());
  EXPECT_TRUE(absl::IsUnavailable(queue().Cancel(IdsOf({batch}))));
  EXPECT_TRUE(absl::IsUnavailable(queue().Run(TestRequest(1)).status()));
  Restart();
  EXPECT_EQ(Count(batch), (Counts{{"queued", 1}}));
}

TEST(Queue, KeepsTimeByItself) {
  ASSERT_OK_AND_ASSIGN(const TempFolder folder, TempFolder::Create());
  ASSERT_OK_AND_ASSIGN(const auto artifacts, ArtifactStore::Open(folder.path()));
  ASSERT_OK_AND_ASSIGN(const auto queue, Queue::Open(JobStore::Open(folder.path()).value(),
                                                     *artifacts, {.queue_timeout_s = 0.02}));
  v1::RunRequest request = TestRequest(1);
  request.add_artifacts()->set_data("x");
  request.mutable_inputs(0)->mutable_kernel()->set_artifact(DigestOf("x"));
  const std::jthread clock([&] { queue->KeepTime(); });
  const auto watch = queue->StartWatch(IdsOf({queue->Run(request).value().batch_id()})).value();
  watch->Wait();
  EXPECT_EQ(queue->Collect(*watch).value()[0].result().status(), v1::STATUS_NO_WORKER);
  queue->Stop();
}

}  // namespace
}  // namespace kdyno
