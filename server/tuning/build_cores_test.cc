#include "server/tuning/build_cores.h"

#include <atomic>
#include <future>
#include <latch>
#include <optional>
#include <thread>
#include <vector>

#include "core/base/cpus.h"
#include "core/base/file.h"
#include "core/base/status_matchers.h"

namespace kdyno {
namespace {

class BuildCoresTest : public testing::Test {
 protected:
  BuildCoresTest() {
    for (const char* cpu : {"cpu0", "cpu1"}) {
      EXPECT_OK(CreateFolder(folder_.path() / cpu / "topology"));
    }
  }

  CoreLease Time(const std::vector<int>& cpus) const {
    return CoreLease::Acquire(cpus, static_cast<int>(cpus.size()), {.cpu_folder = folder_.path()});
  }

  TempFolder folder_ = *TempFolder::Create();
  BuildCores cores_{{0, 1}, folder_.path()};
};

TEST_F(BuildCoresTest, AvoidsACoreThatIsBeingTimedAndUnpinsAfterwards) {
  const CoreLease timed = Time({0});
  const std::vector<int> before = AllowedCpus();
  int chosen = -1;
  EXPECT_OK(cores_.Run([&](int cpu) { chosen = cpu; }, {}));
  EXPECT_EQ(chosen, 1);
  EXPECT_EQ(AllowedCpus(), before);
}

TEST_F(BuildCoresTest, GivesEachCallACoreOfItsOwnEvenWithNoLocks) {
  BuildCores unlocked({0, 1}, folder_.path() / "hidden");
  std::latch both(2);
  const auto run = [&] {
    int chosen = -1;
    EXPECT_OK(unlocked.Run([&](int cpu) { chosen = cpu, both.arrive_and_wait(); }, {}));
    return chosen;
  };
  std::future<int> other = std::async(std::launch::async, run);
  const int own = run();
  EXPECT_EQ(own + other.get(), 1);
}

TEST_F(BuildCoresTest, AStopEndsTheWait) {
  const CoreLease timed = Time({0, 1});
  std::vector<std::jthread> waiters(3);
  for (std::jthread& waiter : waiters) {
    waiter = std::jthread([&](const std::stop_token& stop) {
      EXPECT_TRUE(absl::IsCancelled(cores_.Run([](int) { FAIL(); }, stop)));
    });
  }
}

TEST_F(BuildCoresTest, NeitherBuildsNorAWorkerThatNeedsBothCoresStarve) {
  constexpr std::chrono::milliseconds kWork(2);
  std::atomic<int> builds = 0;
  std::atomic<bool> timing = false;
  const auto build = [&](int) {
    std::this_thread::sleep_for(kWork);
    EXPECT_FALSE(timing);
    ++builds;
  };
  std::vector<std::jthread> builders(4);
  for (std::jthread& builder : builders) {
    builder = std::jthread([&](const std::stop_token& stop) {
      while (cores_.Run(build, stop).ok()) {
      }
    });
  }
  // The worker asks again at once, until builds have got in between twice.
  for (int gaps = 0, seen = 0; gaps < 3;) {
    const CoreLease both = Time({1, 0});
    ASSERT_TRUE(both.exclusive());
    gaps += std::exchange(seen, builds) != builds;
    timing = true;
    std::this_thread::sleep_for(kWork);
    timing = false;
  }
}

}  // namespace
}  // namespace kdyno
