#include "server/collector.h"

#include "absl/time/clock.h"
#include "core/base/status_matchers.h"
#include "server/queue/test_farm.h"

namespace kdyno {
namespace {

constexpr absl::Duration kDay = absl::Hours(24);

class CollectorTest : public testing::Test {
 protected:
  std::string Finished() {
    std::string batch = farm_.Run(3);
    EXPECT_OK(farm_.queue().Cancel(IdsOf({batch})));
    return batch;
  }

  void CollectAfter(absl::Duration wait, absl::Duration elapsed, Collector::Options options = {}) {
    EXPECT_OK(Collector(farm_.queue(), farm_.artifacts(), *tunings_, options)
                  .Collect(absl::Now() + wait, elapsed));
  }

  bool Has(const std::string& batch) { return farm_.queue().Poll(IdsOf({batch})).ok(); }
  bool HasKernel() {
    const auto ignore = [](const std::string&, bool) { return absl::OkStatus(); };
    return farm_.artifacts().Read(TestRequest(1).inputs(0).kernel().artifact(), ignore).ok();
  }

  TestFarm farm_;
  const TempFolder folder_ = TempFolder::Create().value();
  const std::unique_ptr<TuningStore> tunings_ = TuningStore::Open(folder_.path()).value();
};

TEST_F(CollectorTest, RemovesWhatIsOld) {
  const std::string batch = Finished();
  CollectAfter(29 * kDay, 29 * kDay);
  EXPECT_TRUE(Has(batch) && HasKernel());
  CollectAfter(31 * kDay, 2 * kDay);
  EXPECT_FALSE(Has(batch) || HasKernel());
}

TEST_F(CollectorTest, KeepsWhatIsUnfinishedAndItsArtifacts) {
  const std::string batch = farm_.Run(3);
  CollectAfter(900 * kDay, 900 * kDay, {.bytes = 0});
  EXPECT_TRUE(Has(batch) && HasKernel());
}

TEST_F(CollectorTest, MakesRoomButSparesTheLastHour) {
  const std::string batch = Finished();
  CollectAfter(absl::Minutes(59), kDay, {.bytes = 0});
  EXPECT_TRUE(Has(batch) && HasKernel());
  CollectAfter(absl::Minutes(61), kDay, {.bytes = 0});
  EXPECT_FALSE(Has(batch) || HasKernel());
}

TEST_F(CollectorTest, AClockThatJumpsMakesNothingOld) {
  const std::string batch = Finished();
  CollectAfter(900 * kDay, kDay);
  CollectAfter(-900 * kDay, kDay);
  EXPECT_TRUE(Has(batch) && HasKernel());
}

}  // namespace
}  // namespace kdyno
