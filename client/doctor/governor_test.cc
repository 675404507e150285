#include "client/doctor/governor.h"

#include <string>

#include "core/base/file.h"
#include "core/base/status_matchers.h"

namespace kdyno {
namespace {

using testing::HasSubstr;

class GovernorTest : public testing::Test {
 protected:
  void Set(const std::string& file, const std::string& value) {
    const std::filesystem::path path = sysfs_.path() / file;
    ASSERT_OK(CreateFolder(path.parent_path()));
    ASSERT_OK(WriteFile(path, value + "\n"));
  }
  Finding Check(const std::vector<int>& cpus) { return CheckGovernor(cpus, sysfs_.path()); }

  const TempFolder sysfs_ = TempFolder::Create().value();
};

TEST_F(GovernorTest, AVirtualMachineHasNone) { EXPECT_EQ(Check({0, 1}).level, Finding::kSkipped); }

TEST_F(GovernorTest, OneSavingCpuIsAWarningIfItMayBeUsed) {
  Set("cpu0/cpufreq/scaling_governor", "performance");
  Set("cpu1/cpufreq/scaling_governor", "powersave");
  const Finding both = Check({0, 1});
  EXPECT_EQ(both.level, Finding::kWarning);
  EXPECT_THAT(both.message, HasSubstr("powersave on 1 of 2 CPUs"));
  EXPECT_THAT(both.remedy, HasSubstr("echo performance | sudo tee"));
  EXPECT_EQ(Check({1}).level, Finding::kWarning);
  EXPECT_EQ(Check({0}).level, Finding::kOk);
}

TEST_F(GovernorTest, EitherDriversBoostIsMentioned) {
  Set("cpu0/cpufreq/scaling_governor", "performance");
  Set("intel_pstate/no_turbo", "0");
  EXPECT_EQ(Check({0}).message, "performance on 1 of 1 CPUs, with turbo boost");
  Set("intel_pstate/no_turbo", "1");
  EXPECT_EQ(Check({0}).message, "performance on 1 of 1 CPUs");
  Set("cpufreq/boost", "1");
  EXPECT_THAT(Check({0}).message, HasSubstr("turbo boost"));
}

}  // namespace
}  // namespace kdyno
