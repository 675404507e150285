#include "worker/agent/agent.h"

#include <thread>

#include "core/base/digest.h"
#include "core/base/file.h"
#include "core/base/status_matchers.h"
#include "core/base/version.h"
#include "worker/agent/fakes.h"

namespace kdyno {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::UnorderedElementsAre;

// A kernel's name is also its artifact's bytes.
using Kernels = std::vector<std::string>;

class AgentTest : public testing::Test {
 protected:
  void SetUp() override {
    options_.dial = [this] {
      const auto stream = std::make_shared<FakeStream>();
      dialled_.Put(stream);
      return std::make_unique<FakeConnection>(stream);
    };
    options_.report = [this](AgentEvent event, const std::string& detail) {
      if (event == AgentEvent::kDisconnected) disconnections_.Put(detail);
    };
  }

  void Start() {
    agent_ = std::jthread(
        [this](const std::stop_token& stop) { RunAgent(options_, device_, cache_, stop); });
  }

  v1::Hello Accept(double lease_s = 60) {
    if (!agent_.joinable()) Start();
    stream_ = dialled_.Take();
    v1::WorkResponse response;
    response.mutable_welcome()->set_heartbeat_s(0.005);
    response.mutable_welcome()->set_lease_s(lease_s);
    v1::Hello hello = Next().hello();
    stream_->to_worker.Put(response);
    return hello;
  }

  v1::WorkRequest Next() { return stream_->from_worker.Take(); }

  void Lease(uint64_t id, const Kernels& kernels, int threads = 1) {
    v1::WorkResponse response;
    response.mutable_group()->set_id(id);
    for (const std::string& kernel : kernels) {
      RunnerInput& input = *response.mutable_group()->add_inputs();
      input.set_name(kernel);
      input.mutable_kernel()->set_artifact(DigestOf(kernel));
      input.mutable_placement()->set_threads(threads);
      contents_[DigestOf(kernel)] = kernel;
    }
    stream_->to_worker.Put(response);
  }

  void Recall(uint64_t id) {
    v1::WorkResponse response;
    response.mutable_recall()->set_group_id(id);
    stream_->to_worker.Put(response);
  }

  void Cancel(uint64_t id, const std::vector<int>& indices) {
    v1::WorkResponse response;
    response.mutable_cancel()->set_group_id(id);
    response.mutable_cancel()->mutable_indices()->Add(indices.begin(), indices.end());
    stream_->to_worker.Put(response);
  }

  // Answers the next download, and returns what it asked for.
  Kernels ServeDownload() {
    const std::shared_ptr<FakeDownload> download = stream_->downloads.Take();
    Kernels kernels;
    for (const std::string& digest : download->digests) kernels.push_back(contents_.at(digest));
    download->answer.Put(kernels);
    return kernels;
  }

  FakeRun ExpectStart(uint64_t id) {
    FakeRun run = device_.runs.Take();
    EXPECT_FALSE(stream_->from_worker.Empty()) << "it ran before saying so";
    EXPECT_EQ(Next().started().group_id(), id);
    return run;
  }

  FakeRun Begin(uint64_t id, const Kernels& kernels, int threads = 1) {
    Lease(id, kernels, threads);
    ServeDownload();
    return ExpectStart(id);
  }

  static void Finish(const FakeRun& run) {
    for (size_t i = 0; i < run.futures.size(); ++i) {
      run.futures[i]->Set(FailedResult(v1::STATUS_OK, run.inputs[i].name()));
    }
  }

  // "ok a" for a result of kernel a.
  std::vector<std::string> ExpectFinished(uint64_t id) {
    const v1::GroupFinished finished = Next().finished();
    EXPECT_EQ(finished.group_id(), id);
    std::vector<std::string> outcomes;
    for (const RunnerResult& result : finished.results()) {
      outcomes.push_back(result.status() == v1::STATUS_OK ? "ok " + result.message()
                                                          : StatusName(result.status()));
    }
    return outcomes;
  }

  // Returns the failure.
  std::string ExpectReturned(uint64_t id) {
    const v1::GroupReturned returned = Next().returned();
    EXPECT_EQ(returned.group_id(), id);
    return returned.failure();
  }

  TempFolder folder_ = TempFolder::Create().value();
  ArtifactCache cache_{folder_.path(), 1 << 20};
  FakeDevice device_;
  AgentOptions options_ = {.name = "bench", .labels = {{"rack", "a"}}};
  Mailbox<std::shared_ptr<FakeStream>> dialled_;
  Mailbox<std::string> disconnections_;
  std::shared_ptr<FakeStream> stream_;
  std::map<std::string, std::string> contents_;
  std::jthread agent_;
};

TEST_F(AgentTest, IntroducesItsDevice) {
  const v1::Hello hello = Accept();
  EXPECT_EQ(hello.protocol(), kWorkerProtocol);
  EXPECT_EQ(hello.worker().name(), "bench");
  EXPECT_EQ(hello.worker().labels().at("rack"), "a");
  EXPECT_EQ(hello.worker().device_model(), "fake");
  EXPECT_EQ(hello.worker().version(), kVersion);
}

TEST_F(AgentTest, FetchesWhatIsMissingInOneCallAndAnswersInOrder) {
  Accept();
  Lease(1, {"b", "a", "b"});
  EXPECT_THAT(ServeDownload(), UnorderedElementsAre("a", "b"));
  const FakeRun run = ExpectStart(1);
  EXPECT_EQ(ReadFile(folder_.path() / DigestOf("a")).value_or(""), "a");
  Finish(run);
  EXPECT_THAT(ExpectFinished(1), ElementsAre("ok b", "ok a", "ok b"));

  Lease(2, {"a", "c"});
  EXPECT_THAT(ServeDownload(), ElementsAre("c"));
}

TEST_F(AgentTest, FetchesAheadWhileEverySlotIsBusy) {
  Accept();
  const FakeRun first = Begin(1, {"a"});
  const FakeRun second = Begin(2, {"b"});
  Lease(3, {"c"});
  ServeDownload();
  Recall(3);
  EXPECT_EQ(ExpectReturned(3), "");
  EXPECT_TRUE(device_.runs.Empty());
}

TEST_F(AgentTest, AWideGroupTakesAllSlots) {
  Accept();
  const FakeRun wide = Begin(1, {"a"}, 8);
  Lease(2, {"a"});
  for (int beat = 0; beat < 5; ++beat) stream_->heartbeats.Take();
  EXPECT_TRUE(device_.runs.Empty());
  Finish(wide);
  EXPECT_EQ(device_.runs.Take().inputs.at(0).placement().threads(), 1);
}

TEST_F(AgentTest, BeatsDuringADownloadAndStopsItOnRecall) {
  Accept();
  Lease(1, {"a"});
  stream_->downloads.Take();
  while (!stream_->heartbeats.Empty()) stream_->heartbeats.Take();
  stream_->heartbeats.Take();
  Recall(1);
  EXPECT_EQ(ExpectReturned(1), "");
}

TEST_F(AgentTest, AStartedGroupIgnoresARecallAndHonoursACancel) {
  Accept();
  const FakeRun run = Begin(1, {"a", "b"});
  Recall(1);
  Recall(99);
  Cancel(1, {1, 7, -1});
  EXPECT_EQ(run.futures[1]->Result()->status(), v1::STATUS_CANCELLED);
  Finish(run);
  EXPECT_THAT(ExpectFinished(1), ElementsAre("ok a", "cancelled"));
}

TEST_F(AgentTest, ACancelBeforeTheStartIsKept) {
  Accept();
  Lease(1, {"a", "b"});
  Cancel(1, {0});
  ServeDownload();
  const FakeRun run = ExpectStart(1);
  EXPECT_EQ(run.futures[0]->Result()->status(), v1::STATUS_CANCELLED);
  Finish(run);
  EXPECT_THAT(ExpectFinished(1), ElementsAre("cancelled", "ok b"));
}

TEST_F(AgentTest, AWhollyCancelledGroupNeverReachesTheDevice) {
  Accept();
  Lease(1, {"a", "b"});
  Cancel(1, {0, 1});
  EXPECT_THAT(ExpectFinished(1), ElementsAre("cancelled", "cancelled"));
  EXPECT_TRUE(device_.runs.Empty());
}

TEST_F(AgentTest, APauseIsToldBeforeItsGroupIsReturnedAndOutlastsTheStream) {
  Accept();
  const auto run = Begin(1, {"a"});
  run.futures[0]->Set(
      options_.health->CheckBefore("core 0", [] { return absl::DataLossError(""); }));
  EXPECT_THAT(Next().standing().paused(), HasSubstr("wrong answer"));
  EXPECT_EQ(ExpectReturned(1), "");
  stream_->to_worker.Put(absl::UnavailableError("it restarted"));
  EXPECT_THAT(Accept().standing().paused(), HasSubstr("wrong answer"));
  v1::WorkResponse resume;
  resume.mutable_resume();
  stream_->to_worker.Put(resume);
  const v1::WorkRequest answer = Next();
  EXPECT_TRUE(answer.has_standing() && answer.standing().paused().empty());
}

TEST_F(AgentTest, TheDevicesFailureIsNoCandidatesResult) {
  Accept();
  Begin(1, {"a", "b"}, 2).futures[0]->Set(absl::InternalError("the fan stopped \xff"));
  EXPECT_EQ(ExpectReturned(1), "the fan stopped ?");
  Begin(2, {"c"}).futures[0]->Set(absl::InternalError(""));
  EXPECT_THAT(ExpectReturned(2), HasSubstr("INTERNAL"));
}

TEST_F(AgentTest, RetriesADroppedDownloadAndReturnsADamagedOne) {
  Accept();
  Lease(1, {"a"});
  stream_->downloads.Take()->answer.Put(absl::UnavailableError("reset"));
  stream_->downloads.Take()->answer.Put(Kernels{"not a"});
  EXPECT_THAT(ExpectReturned(1), HasSubstr("arrived damaged"));
  EXPECT_TRUE(device_.runs.Empty());
}

TEST_F(AgentTest, ReturnsAGroupWhoseDigestIsAPath) {
  Accept();
  v1::WorkResponse response;
  response.mutable_group()->set_id(1);
  response.mutable_group()->add_inputs()->mutable_kernel()->set_artifact("../kernel.so");
  stream_->to_worker.Put(response);
  EXPECT_THAT(ExpectReturned(1), HasSubstr("input 0"));
  EXPECT_TRUE(stream_->downloads.Empty());
}

TEST_F(AgentTest, DropsItsGroupsWithTheStreamAndKeepsItsCache) {
  Accept();
  const FakeRun run = Begin(1, {"a"}, 2);
  stream_->to_worker.Put(absl::UnavailableError("gone"));
  Accept();
  EXPECT_TRUE(run.futures[0]->cancel_requested());
  EXPECT_EQ(disconnections_.Take(), "gone");

  Lease(2, {"a"});
  Finish(ExpectStart(2));
  EXPECT_THAT(ExpectFinished(2), ElementsAre("ok a"));
}

TEST_F(AgentTest, LeavesASilentCoordinator) {
  options_.welcome_timeout = std::chrono::milliseconds(200);
  Start();
  dialled_.Take();
  EXPECT_EQ(disconnections_.Take(), "no answer for 200 ms");
}

TEST_F(AgentTest, DialsAgainWhenTheLeaseRunsOut) {
  Accept(/*lease_s=*/0.02);
  EXPECT_EQ(disconnections_.Take(), "no answer for 20 ms");
  EXPECT_EQ(Accept().worker().name(), "bench");
}

TEST_F(AgentTest, KeepsDiallingAndComplainsOnce) {
  Start();
  for (int i = 0; i < 3; ++i) dialled_.Take()->to_worker.Put(absl::UnavailableError("refused"));
  Accept();
  EXPECT_EQ(disconnections_.Take(), "refused");
  EXPECT_TRUE(disconnections_.Empty());
}

TEST_F(AgentTest, GivesItsGroupsBackWhenStopped) {
  Accept();
  const FakeRun run = Begin(1, {"a"}, 2);
  Lease(2, {"b"});
  ServeDownload();
  agent_ = {};
  const v1::GroupReturned one = Next().returned();
  const v1::GroupReturned other = Next().returned();
  EXPECT_THAT((std::vector{one.group_id(), other.group_id()}), UnorderedElementsAre(1, 2));
  EXPECT_EQ(one.failure() + other.failure(), "");
  EXPECT_TRUE(run.futures[0]->Done());
  EXPECT_TRUE(device_.runs.Empty());
}

TEST_F(AgentTest, ADrainFinishesWhatRunsAndTakesNothingMore) {
  std::stop_source drain;
  options_.drain = drain.get_token();
  Accept();
  const FakeRun run = Begin(1, {"a"}, 2);
  Lease(2, {"b"});
  ServeDownload();
  drain.request_stop();
  EXPECT_EQ(Next().standing().paused(), "drained");
  EXPECT_EQ(ExpectReturned(2), "");
  Lease(3, {"a"});
  EXPECT_EQ(ExpectReturned(3), "");

  EXPECT_FALSE(run.futures[0]->cancel_requested());
  Finish(run);
  EXPECT_THAT(ExpectFinished(1), ElementsAre("ok a"));
  agent_.join();
  EXPECT_TRUE(device_.runs.Empty());
  EXPECT_TRUE(dialled_.Empty());
}

TEST_F(AgentTest, PulsesWithItsState) {
  const auto states = std::make_shared<Mailbox<AgentState>>();
  options_.pulse = [states](AgentState state) { states->Put(state); };
  const auto await = [&](AgentState state) {
    while (states->Take() != state) {
    }
  };
  Accept();
  EXPECT_EQ(states->Take(), AgentState::kConnecting);
  EXPECT_EQ(states->Take(), AgentState::kReady);
  options_.health->Drain();
  await(AgentState::kPaused);
  stream_->to_worker.Put(absl::UnavailableError("gone"));
  await(AgentState::kConnecting);
}

TEST_F(AgentTest, StopsEvenIfTheCoordinatorHangs) {
  Accept();
  Begin(1, {"a"});
  stream_->answers_farewell = false;
  agent_ = {};
  EXPECT_EQ(ExpectReturned(1), "");
}

}  // namespace
}  // namespace kdyno
