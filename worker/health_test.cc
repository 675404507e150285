#include "worker/health.h"

#include "core/base/status_matchers.h"
#include "worker/measure/core_probe.h"

namespace kdyno {
namespace {

using std::chrono::seconds;
using testing::HasSubstr;

class HealthTest : public testing::Test {
 protected:
  // Each try takes a tenth of a second, and the last reading repeats.
  absl::Status Before(std::vector<absl::StatusOr<double>> readings,
                      const std::string& part = "core 0") {
    size_t tries = 0;
    return health_.CheckBefore(part, [&] {
      now_ += std::chrono::milliseconds(100);
      return readings[std::min(tries++, readings.size() - 1)];
    });
  }

  Health::Clock::time_point now_;
  Health health_{{.now = [this] { return now_; }}};
};

TEST_F(HealthTest, OnlyALastingSlowdownPausesAndThatPasses) {
  ASSERT_OK(Before({1.0}));
  EXPECT_OK(Before({2.4}));
  EXPECT_OK(Before({9.0, 9.0, 9.0, 1.2}));
  EXPECT_OK(Before({9.0}, "a little core"));
  EXPECT_OK(Before({absl::UnavailableError("the GPU is full")}));
  EXPECT_EQ(health_.Paused(), "");

  EXPECT_TRUE(Health::TurnedAway(Before({3.0})));
  EXPECT_EQ(health_.Paused(), "core 0 took 3.0 times its usual time for its probe");
  EXPECT_FALSE(Before({1.0}).ok());
  now_ += seconds(30);
  EXPECT_OK(Before({1.0}));
}

TEST_F(HealthTest, AWrongAnswerWaitsForAnAdminWhoAlsoAcceptsANewSpeed) {
  ASSERT_OK(Before({1.0}));
  const absl::Status after = health_.CheckAfter("core 0", [] { return absl::DataLossError(""); });
  EXPECT_THAT(after, FailsWith("wrong answer"));
  EXPECT_FALSE(Health::TurnedAway(after));
  now_ += seconds(1'000'000);
  EXPECT_THAT(health_.Paused(), HasSubstr("wrong answer"));
  health_.Resume();
  EXPECT_OK(Before({5.0}));
}

TEST(CoreProbeTest, KnowsItsAnswer) { EXPECT_OK(ProbeCore()); }

}  // namespace
}  // namespace kdyno
