#include "client/cli/inputs/launch.h"

#include "core/base/status_matchers.h"

namespace kdyno {
namespace {

using Strings = std::vector<std::string>;
using testing::ElementsAre;

absl::StatusOr<v1::Launch> LaunchOn(std::string_view target, const LaunchFlags& flags) {
  return LaunchOf(flags, Strings{"TILE=32"}, Target::Parse(target).value());
}

TEST(LaunchOf, UsesTheDefines) {
  ASSERT_OK_AND_ASSIGN(const v1::Launch launch,
                       LaunchOn("cuda", {"4096/TILE,2", "TILE,TILE", "TILE*TILE*4"}));
  EXPECT_THAT(launch.grid(), ElementsAre(128, 2));
  EXPECT_THAT(launch.block(), ElementsAre(32, 32));
  EXPECT_EQ(launch.shared_bytes(), 4096);
}

TEST(LaunchOf, SharedMemoryMayExceed48KibibytesUpToTheGpusLimit) {
  EXPECT_OK(LaunchOn("nvidia/nvidia-h100", {"1", "1", "227K"}));
  EXPECT_THAT(LaunchOn("nvidia/nvidia-h100", {"1", "1", "227*1024+1"}),
              FailsWith("sm_90a allows from 0 to 232448"));
  EXPECT_THAT(LaunchOn("nvidia/nvidia-t4", {"1", "1", "65K"}), FailsWith("to 65536"));
  EXPECT_OK(LaunchOn("cuda", {"1", "1", "200K"}));
}

TEST(LaunchOf, RefusesWhatNoGpuCanDo) {
  EXPECT_THAT(LaunchOn("cuda", {}), FailsWith("give --grid and --block"));
  EXPECT_THAT(LaunchOn("cuda", {"16/TILE"}), FailsWith("the grid is 0: its x must be from 1"));
  EXPECT_THAT(LaunchOn("cuda", {"1,65536"}), FailsWith("its y must be from 1 to 65535"));
  EXPECT_THAT(LaunchOn("cuda", {"1,1,1,1"}), FailsWith("at most three"));
  EXPECT_THAT(LaunchOn("cuda", {"1", "1,1,65"}), FailsWith("its z must be from 1 to 64"));
  EXPECT_THAT(LaunchOn("cuda", {"1", "TILE,33"}), FailsWith("1056 threads"));
  EXPECT_THAT(LaunchOn("cuda -max_threads_per_block=256", {"1", "512"}), FailsWith("allows 256"));
  EXPECT_THAT(LaunchOn("cuda", {"1", "1", "-1"}), FailsWith("-1 bytes"));
  EXPECT_THAT(LaunchOn("cuda", {"N"}), FailsWith("--grid N: N has no value"));
  EXPECT_THAT(LaunchOn("llvm", {"1"}), FailsWith("needs a cuda target"));
}

TEST(CheckLaunchFlags, ACallIsWrongOnlyIfNoCandidateCanBeLaunched) {
  const auto check = [](const std::string& file, const std::string& define) {
    return CheckLaunchFlags({.block = "B"}, ExpandSweep(Strings{file}, Strings{define}).value(),
                            Target::Parse("cuda").value());
  };
  EXPECT_OK(check("k.ptx", "B=2048,1024"));
  EXPECT_THAT(check("k.cu", "B=2048,4096"), FailsWith("k.cu B=2048: the block is 2048"));
  EXPECT_THAT(check("k.so", "B=1"), FailsWith("drop them"));
}

}  // namespace
}  // namespace kdyno
