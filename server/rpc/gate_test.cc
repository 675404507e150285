// tests/operations tries every call with every kind of token.
#include "server/rpc/gate.h"

#include "core/base/file.h"
#include "core/base/retry_delay.h"
#include "core/base/status_matchers.h"

namespace kdyno {
namespace {

class GateTest : public testing::Test {
 protected:
  std::string Grant(const char* user) {
    return access_->Grant(user, v1::TOKEN_ROLE_CLIENT)->secret();
  }
  absl::StatusOr<Gate::Pass> Call(const std::string& secret) {
    return gate_.Admit({.is_local = false, .secret = secret}, Gate::Need::kClient);
  }

  const TempFolder folder_ = TempFolder::Create().value();
  const std::unique_ptr<AccessStore> access_ = AccessStore::Open(folder_.path()).value();
  TimePoint now_;
  Gate gate_{*access_, {.calls_per_second = 2, .open_calls = 3, .now = [this] { return now_; }}};
};

TEST_F(GateTest, TheFirstTokenShutsOthersOutForGood) {
  ASSERT_OK_AND_ASSIGN(const Gate::Pass early, Call(""));
  ASSERT_OK_AND_ASSIGN(const auto granted, access_->Grant("Lab", v1::TOKEN_ROLE_CLIENT));
  EXPECT_THAT(early.check(), FailsWith("a token is needed"));
  EXPECT_EQ(Call(granted.secret())->caller.user, "lab");
  ASSERT_OK(access_->Revoke(granted.token().id()));
  EXPECT_THAT(Call(granted.secret()), FailsWith("revoked"));
  EXPECT_THAT(Call(""), FailsWith("a token is needed"));
  EXPECT_TRUE(gate_.Admit({.is_local = true}, Gate::Need::kAdmin)->caller.is_admin);
}

TEST_F(GateTest, AfterABurstTheDelayIsJustLongEnough) {
  const std::string busy = Grant("busy");
  for (int i = 0; i < 20; ++i) ASSERT_OK(Call(busy));
  EXPECT_EQ(RetryDelayOf(Call(busy).status()), std::chrono::milliseconds(500));
  EXPECT_OK(Call(Grant("other")));
  now_ += std::chrono::milliseconds(499);
  EXPECT_THAT(Call(busy), FailsWith("2 calls a second"));
  now_ += std::chrono::milliseconds(1);
  EXPECT_OK(Call(busy));
}

TEST_F(GateTest, OpenCallsAreCounted) {
  const std::string secret = Grant("a");
  std::vector<Gate::Pass> open = {*Call(secret), *Call(secret), *Call(secret)};
  EXPECT_TRUE(RetryDelayOf(Call(secret).status()));
  open.pop_back();
  EXPECT_OK(Call(secret));
}

}  // namespace
}  // namespace kdyno
