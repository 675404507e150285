#include "worker/agent/status_file.h"

#include "core/base/file.h"
#include "core/base/status_matchers.h"

namespace kdyno {
namespace {

namespace fs = std::filesystem;

class StatusFileTest : public testing::Test {
 protected:
  std::string Read() const { return ReadFile(path_).value_or("missing"); }

  TempFolder folder_ = TempFolder::Create().value();
  fs::path path_ = folder_.path() / "status";
};

TEST_F(StatusFileTest, NamesTheLeastReadyAgentUntilItIsDestroyed) {
  {
    StatusFile status(path_);
    ASSERT_OK(status.Reset());
    const auto first = status.AddAgent();
    const auto second = status.AddAgent();
    first(AgentState::kReady);
    EXPECT_EQ(Read(), "connecting\n");
    second(AgentState::kReady);
    EXPECT_EQ(Read(), "ready\n");
    first(AgentState::kPaused);
    EXPECT_EQ(Read(), "paused\n");
  }
  EXPECT_EQ(Read(), "missing");
}

TEST_F(StatusFileTest, IsRenewedOnlyWhileEveryAgentPulses) {
  StatusFile status(path_);
  const auto lively = status.AddAgent();
  const auto stuck = status.AddAgent();
  lively(AgentState::kReady);
  stuck(AgentState::kReady);
  ASSERT_TRUE(fs::remove(path_));
  lively(AgentState::kReady);
  lively(AgentState::kReady);
  EXPECT_EQ(Read(), "missing");
  stuck(AgentState::kReady);
  EXPECT_EQ(Read(), "ready\n");
}

TEST_F(StatusFileTest, LeavesAloneWhatIsNoFile) {
  EXPECT_THAT(StatusFile(folder_.path()).Reset(), FailsWith("not a plain file"));
  EXPECT_TRUE(fs::exists(folder_.path()));
}

}  // namespace
}  // namespace kdyno
