#include "server/embedded.h"

#include <chrono>
#include <string>
#include <thread>
#include <vector>

#include "core/base/status_matchers.h"
#include "server/queue/test_farm.h"

namespace kdyno {
namespace {

using testing::HasSubstr;

class EmbeddedTest : public testing::Test {
 protected:
  Embedded WithWorker(const std::string& script) {
    return {farm_.queue(), attachments_, std::vector<std::string>{"/bin/sh", "-c", script}, start_};
  }

  // Tends it with the clock standing still, until an input has given up.
  std::string WhyNoWorker(Embedded& embedded, TimePoint now,
                          const v1::RunRequest& request = TestRequest(1)) {
    const std::string batch = farm_.Run(request);
    while (embedded.Tend(now) && !farm_.queue().activity().idle) {
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
    const RunnerResult result = farm_.Poll(batch)[0].result();
    EXPECT_EQ(result.status(), v1::STATUS_NO_WORKER);
    return result.message();
  }

  const TimePoint start_ = std::chrono::steady_clock::now();
  TestFarm farm_{
      {.scheduler = {.expect_worker = true, .kinds_on_demand = {"cuda"}}, .queue_timeout_s = 0}};
  Attachments attachments_;
};

TEST_F(EmbeddedTest, WaitsAFewSecondsForItsFirstClient) {
  Embedded embedded = WithWorker("exec sleep 60");
  EXPECT_TRUE(embedded.Tend(After(start_, 4)));
  EXPECT_FALSE(embedded.Tend(After(start_, 5)));
  EXPECT_FALSE(attachments_.Enter());
  EXPECT_TRUE(absl::IsUnavailable(farm_.queue().Run(TestRequest(1)).status()));
}

TEST_F(EmbeddedTest, LivesWhileItIsToldOfWork) {
  Embedded embedded = WithWorker("exec sleep 60");
  embedded.NoteWork(After(start_, 100));
  EXPECT_TRUE(embedded.Tend(After(start_, 100)));
  EXPECT_FALSE(embedded.Tend(After(start_, 101)));
}

TEST_F(EmbeddedTest, LivesWhileAClientIsAttachedOrAFutureIsUnfinished) {
  Embedded embedded = WithWorker("exec sleep 60");
  TestWorker& worker = farm_.Join("w");
  ASSERT_TRUE(attachments_.Enter());
  EXPECT_TRUE(embedded.Tend(After(start_, 100)));
  farm_.Run(1);
  attachments_.Leave();
  EXPECT_TRUE(embedded.Tend(After(start_, 200)));
  worker.FinishAll();
  EXPECT_TRUE(embedded.Tend(After(start_, 300)));
  EXPECT_FALSE(embedded.Tend(After(start_, 300.5)));
}

TEST_F(EmbeddedTest, PassesOnWhyItsWorkerFailed) {
  Embedded embedded = WithWorker("echo the zygote is missing >&2; exit 2");
  EXPECT_THAT(WhyNoWorker(embedded, start_), HasSubstr("status 2: the zygote is missing"));
}

TEST_F(EmbeddedTest, StartsAGpuWorkerOnlyOnDemandAndPassesOnWhyItFailed) {
  Embedded embedded = WithWorker(R"([ "$1" ] || exec sleep 60; echo "no $1 here" >&2; exit 2)");
  farm_.Join("cpu");
  EXPECT_TRUE(embedded.Tend(start_));
  EXPECT_THAT(farm_.queue().activity().awaited, testing::IsEmpty());

  v1::RunRequest request = TestRequest(1);
  request.mutable_inputs(0)->mutable_placement()->set_target("cuda");
  EXPECT_THAT(WhyNoWorker(embedded, start_, request),
              HasSubstr("cuda worker exited with status 2: no cuda here"));
}

TEST_F(EmbeddedTest, PassesOnWhyItHasNoWorkerToStart) {
  Embedded embedded(farm_.queue(), attachments_, absl::NotFoundError("it is missing"), start_);
  EXPECT_THAT(WhyNoWorker(embedded, start_), HasSubstr("cannot start: it is missing"));
}

TEST_F(EmbeddedTest, RestartsAKilledWorkerButNotForever) {
  ASSERT_OK_AND_ASSIGN(const TempFolder folder, TempFolder::Create());
  const std::string starts = folder.path() / "starts";
  Embedded embedded = WithWorker("echo >>" + starts + "; kill -KILL $$");
  EXPECT_THAT(WhyNoWorker(embedded, start_), HasSubstr("ended on a signal"));
  EXPECT_EQ(ReadFile(starts).value(), std::string(10, '\n'));
}

TEST_F(EmbeddedTest, GivesUpOnAWorkerThatNeverConnects) {
  Embedded embedded = WithWorker("exec sleep 60");
  EXPECT_THAT(WhyNoWorker(embedded, After(start_, 30)), HasSubstr("did not connect"));
}

}  // namespace
}  // namespace kdyno
