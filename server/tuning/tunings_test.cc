// Jobs on the real queue and stores, with a script in place of the search.
#include "server/tuning/tunings.h"

#include <atomic>
#include <chrono>
#include <functional>
#include <memory>
#include <string>
#include <thread>
#include <vector>

#include "core/base/file.h"
#include "core/base/pause.h"
#include "core/base/status_matchers.h"
#include "server/queue/test_farm.h"
#include "server/tuning/test_records.h"

namespace kdyno {
namespace {

using testing::HasSubstr;

v1::TuneRequest StartRequest() {
  v1::TuneRequest request;
  v1::TuneSpec& spec = *request.mutable_start()->mutable_spec();
  spec.add_tasks()->mutable_workload()->set_spelling(kTestWorkload);
  return request;
}

v1::TuneRequest AttachRequest(const std::string& id) {
  v1::TuneRequest request;
  request.mutable_attach()->set_id(id);
  request.mutable_attach()->set_answers(true);
  return request;
}

// The next message that shows the job so, or else as done.
v1::Tuning Await(Follower& follower, const std::function<bool(const v1::Tuning&)>& holds) {
  while (true) {
    const v1::Tuning tuning = follower.job->board().Next(follower.reader, kNever).value()->tuning();
    if (holds(tuning) || IsDone(tuning)) return tuning;
  }
}

v1::Tuning Await(Follower& follower, v1::TuningState state) {
  return Await(follower, [&](const v1::Tuning& tuning) { return tuning.state() == state; });
}

v1::Tuning AwaitEnd(Follower& follower) { return Await(follower, IsDone); }

v1::Tuning AwaitTrials(Follower& follower, int trials) {
  return Await(follower,
               [&](const v1::Tuning& job) { return job.progress().tasks(0).trials() == trials; });
}

class TuningsTest : public testing::Test {
 protected:
  TuningsTest() { Open(/*embedded=*/false); }

  void Open(bool embedded) {
    tunings_.reset();
    tunings_ = Tunings::Open({farm_.shared_queue(), *artifacts_, *store_, compilers_, embedded,
                              embedded ? 0.0 : 600.0, std::bind_front(&TuningsTest::Search, this)})
                   .value();
  }

  // Commits one more trial. Then it ends with the next of `endings_`, or runs until it is stopped.
  absl::Status Search(const TuneJob& job, Builder&, Runner&, TuneHost& host,
                      const std::stop_token& stop) {
    v1::TuneProgress progress = job.progress;
    v1::TaskProgress& task = *progress.mutable_tasks(0);
    task.set_trials(task.trials() + 1);
    v1::Record& record = *task.mutable_best() = TestRecord("a", static_cast<double>(task.trials()));
    KDYNO_RETURN_IF_ERROR(host.Commit({&record, 1}, progress));
    if (const size_t run = runs_++; run < endings_.size()) return endings_[run];
    while (true) {
      slots_ = host.Slots();
      KDYNO_RETURN_IF_ERROR(Pause(std::chrono::milliseconds(1), stop));
    }
  }

  Follower Start(const v1::TuneRequest& request = StartRequest()) {
    return tunings_->Follow(request).value();
  }

  const TempFolder folder_ = TempFolder::Create().value();
  const std::unique_ptr<ArtifactStore> artifacts_ = ArtifactStore::Open(folder_.path()).value();
  const std::unique_ptr<TuningStore> store_ = TuningStore::Open(folder_.path()).value();
  TestFarm farm_;
  CompilerPool compilers_{{0}};
  std::vector<absl::Status> endings_;
  std::atomic<size_t> runs_ = 0;
  std::atomic<int> slots_ = -1;
  std::unique_ptr<Tunings> tunings_;
};

TEST_F(TuningsTest, PinsTheLargestPoolAndCountsAllItsWorkers) {
  farm_.Join(TestWorkerInfo("a", 6, "lone"));
  farm_.Join(TestWorkerInfo("b", 4, "pair"));
  farm_.Join(TestWorkerInfo("c", 5, "pair"));
  v1::TuneRequest request = StartRequest();
  request.mutable_start()->mutable_spec()->mutable_placement()->set_threads(2);
  Follower follower = Start(request);
  const v1::Placement placement = AwaitTrials(follower, 1).spec().placement();
  EXPECT_EQ(placement.device_model(), "pair");
  EXPECT_EQ(Target::Parse(placement.target())->GetInt("num-cores"), 2);
  EXPECT_THAT(placement.target(), HasSubstr("x86_64"));
  while (slots_ < 0) std::this_thread::yield();
  EXPECT_EQ(slots_, 4);
}

TEST_F(TuningsTest, WaitsForItsFirstWorkerOnlyUntilTheQueueTimeout) {
  endings_ = {absl::OkStatus()};
  Follower patient = Start();
  EXPECT_THAT(Await(patient, v1::TUNING_STATE_WAITING).message(), HasSubstr("None is connected"));

  v1::TuneRequest request = StartRequest();
  request.mutable_start()->mutable_spec()->mutable_limits()->set_queue_timeout_s(0);
  Follower hasty = Start(request);
  const v1::Tuning failed = AwaitEnd(hasty);
  EXPECT_EQ(failed.state(), v1::TUNING_STATE_FAILED);
  EXPECT_THAT(failed.message(), HasSubstr("None is connected"));

  farm_.Join("w");
  const v1::Tuning finished = AwaitEnd(patient);
  EXPECT_EQ(finished.state(), v1::TUNING_STATE_FINISHED);
  EXPECT_EQ(finished.message(), "");
}

TEST_F(TuningsTest, AWorkerWithTooLittleMemoryIsNone) {
  Open(/*embedded=*/true);
  farm_.Join("w");
  v1::TuneRequest request = StartRequest();
  request.mutable_start()->mutable_spec()->add_tasks()->mutable_workload()->set_spelling(
      "softmax:m=1024,n=1024");
  Follower follower = Start(request);
  EXPECT_THAT(AwaitEnd(follower).message(), HasSubstr("has room for 1 MiB"));
}

TEST_F(TuningsTest, WaitsForAWorkerThatLeftUnlessNoneCanCome) {
  for (const bool embedded : {false, true}) {
    Open(embedded);
    TestWorker& worker = farm_.Join("w");
    Follower follower = Start();
    AwaitTrials(follower, 1);
    worker.Leave();
    const v1::Tuning tuning = Await(follower, v1::TUNING_STATE_WAITING);
    EXPECT_EQ(tuning.state(), embedded ? v1::TUNING_STATE_FAILED : v1::TUNING_STATE_WAITING);
    EXPECT_THAT(tuning.message(), HasSubstr("model 'model'"));
    ASSERT_OK(tunings_->Cancel(tuning.id()));
  }
}

TEST_F(TuningsTest, ResumesFromItsLastCommitAndOnlyOnItsModel) {
  TestWorker& worker = farm_.Join("w");
  Follower before = Start();
  const std::string id = AwaitTrials(before, 1).id();
  tunings_->Stop();
  EXPECT_TRUE(absl::IsUnavailable(before.job->board().Next(before.reader, kNever).status()));
  EXPECT_TRUE(absl::IsUnavailable(tunings_->Follow(StartRequest()).status()));

  // A command's embedded coordinator neither ends a farm's job nor stays for it.
  worker.Leave();
  farm_.Join(TestWorkerInfo("other", 1, "other model"));
  Open(/*embedded=*/true);
  Follower after = Start(AttachRequest(id));
  EXPECT_EQ(Await(after, v1::TUNING_STATE_WAITING).state(), v1::TUNING_STATE_WAITING);
  EXPECT_FALSE(tunings_->busy());

  farm_.Join("w");
  EXPECT_EQ(AwaitTrials(after, 2).state(), v1::TUNING_STATE_RUNNING);
  EXPECT_TRUE(tunings_->busy());
  EXPECT_EQ(store_->LastRecord().value(), 2);
}

TEST_F(TuningsTest, CancellingKeepsTheBestAndIsForGood) {
  farm_.Join("w");
  Follower follower = Start();
  const std::string id = AwaitTrials(follower, 1).id();
  ASSERT_OK_AND_ASSIGN(const v1::Tuning cancelled, tunings_->Cancel(id));
  EXPECT_EQ(cancelled.state(), v1::TUNING_STATE_CANCELLED);
  EXPECT_TRUE(cancelled.progress().tasks(0).has_best());

  Open(/*embedded=*/false);
  EXPECT_FALSE(tunings_->busy());
  EXPECT_EQ(tunings_->Cancel(id)->state(), v1::TUNING_STATE_CANCELLED);
  EXPECT_TRUE(absl::IsNotFound(tunings_->Cancel("tnone").status()));
}

TEST_F(TuningsTest, AFullDiskIsWaitedOutAndAnyOtherErrorEndsTheJob) {
  endings_ = {absl::ResourceExhaustedError("the disk is full"), absl::UnavailableError("broken")};
  farm_.Join("w");
  Follower follower = Start();
  const v1::Tuning tuning = AwaitEnd(follower);
  EXPECT_EQ(tuning.state(), v1::TUNING_STATE_FAILED);
  EXPECT_EQ(tuning.message(), "broken");
  EXPECT_EQ(tuning.progress().tasks(0).trials(), 2);
}

TEST_F(TuningsTest, ARequestThatIsSentAgainStartsNothing) {
  v1::TuneRequest request = StartRequest();
  request.mutable_start()->set_request_id("once");
  EXPECT_EQ(Start(request).job, Start(request).job);
  EXPECT_EQ(tunings_->List({})->tunings_size(), 1);
  request.mutable_start()->mutable_spec()->set_seed(1);
  EXPECT_TRUE(absl::IsAlreadyExists(tunings_->Follow(request).status()));
  EXPECT_THAT(tunings_->Follow({}), FailsWith("start or attach"));
}

TEST_F(TuningsTest, AClientsRunnerNeedsThatClientAndNoWorker) {
  Open(/*embedded=*/true);
  v1::TuneRequest request = StartRequest();
  request.mutable_start()->mutable_spec()->set_client_runner("mine");
  Follower first = Start(request);
  const v1::Tuning running = AwaitTrials(first, 1);
  EXPECT_EQ(running.spec().placement().device_model(), "runner:mine");
  EXPECT_THAT(running.spec().placement().target(), HasSubstr("mcpu"));

  first.job->board().StopAnswering(first.reader.id);
  EXPECT_THAT(Await(first, v1::TUNING_STATE_WAITING).message(), HasSubstr("the runner mine"));
  EXPECT_FALSE(tunings_->busy());
  Follower second = Start(AttachRequest(running.id()));
  EXPECT_EQ(Await(second, v1::TUNING_STATE_RUNNING).state(), v1::TUNING_STATE_RUNNING);
}

}  // namespace
}  // namespace kdyno
